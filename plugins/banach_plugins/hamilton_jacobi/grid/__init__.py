"""The grid solver, for the equations that characteristics cannot solve."""
