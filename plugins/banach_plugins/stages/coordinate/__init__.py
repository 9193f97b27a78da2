"""Decoders that are networks of the query point: DeepONet's trunk, and NOMAD."""
