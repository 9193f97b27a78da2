"""Particles that carry a position, a momentum and a value, and the surface that they trace."""
