"""The equations and conditions of a spec, as typed trees. No arrays live here."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
