"""Objectives that learn from pairs of functions."""
