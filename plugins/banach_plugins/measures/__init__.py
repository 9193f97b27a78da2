"""Probability laws for the random inputs of generated sources."""

from banach_plugins.measures.settings import InputMeasure, Measure

__all__ = ["InputMeasure", "Measure"]
