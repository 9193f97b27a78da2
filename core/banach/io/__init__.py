"""Labelled data: reading it, aligning it with a space, and writing it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
