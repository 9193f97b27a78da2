"""Pairs of arrays in a user's own files."""
