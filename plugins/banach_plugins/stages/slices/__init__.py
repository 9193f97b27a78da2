"""Attention among learned slices of the domain (Transolver)."""
