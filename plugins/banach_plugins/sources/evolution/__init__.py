"""Time-dependent equations on periodic boxes, stepped by exponax."""
