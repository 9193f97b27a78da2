"""The objective that trains a time step on its own predictions."""
