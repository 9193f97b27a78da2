"""Linear attention with quadrature weights (the Galerkin transformer)."""
