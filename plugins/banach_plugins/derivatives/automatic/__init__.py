"""Automatic derivatives of a decoder that is a network of the point."""
