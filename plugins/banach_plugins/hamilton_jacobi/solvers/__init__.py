"""Solvers of the characteristic equations."""
