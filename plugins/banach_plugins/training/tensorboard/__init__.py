"""Logs a run for TensorBoard."""
