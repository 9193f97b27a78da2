"""Decoders that rebuild the solution from the values that particles carry."""
