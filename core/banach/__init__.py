"""Operator learning from a typed spec.

This namespace holds what users call, and the base classes of plugins. Helpers for plugin authors
are in `banach.components`, `data`, `geometry`, `io`, `nn`, `settings`, `spaces` and `testing`.
Each name loads on first use, so that checking a spec never pays for importing JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
