"""The laws of characteristic solvers."""
