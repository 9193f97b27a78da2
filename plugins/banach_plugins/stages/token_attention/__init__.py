"""Attention through a few learned tokens, as an integral over the domain."""
