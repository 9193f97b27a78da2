"""Approximators with a network of its own for each output number."""
