"""Meshes with point and cell data, and series of them in time."""
