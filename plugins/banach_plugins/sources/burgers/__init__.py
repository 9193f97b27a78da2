"""Viscous Burgers flow on a circle."""
