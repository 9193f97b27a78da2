"""Darcy flow through a medium of two phases."""
