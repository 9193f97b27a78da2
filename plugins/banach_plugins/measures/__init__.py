"""Probability laws for the random inputs of generated sources."""

from banach_plugins.measures.settings import Measure

__all__ = ["Measure"]
