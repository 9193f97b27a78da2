"""The objective that learns from the equations."""
