"""Scattering of plane waves by a medium, and its inverse."""
