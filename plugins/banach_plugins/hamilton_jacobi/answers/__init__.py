"""What a user asks of a solved equation: values at several times, gradients, controls and paths."""
