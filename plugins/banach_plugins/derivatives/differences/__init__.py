"""Finite differences, and spectral derivatives on periodic axes."""
