"""Laws about where functions are sampled."""
