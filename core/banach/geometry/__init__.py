"""Grids and point sets, with their quadrature, interpolation, neighbours and derivatives."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
