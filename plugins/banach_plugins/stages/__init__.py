"""Encoders, approximators and decoders. A package's `__init__` holds its settings and types."""
