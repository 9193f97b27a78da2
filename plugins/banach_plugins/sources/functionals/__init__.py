"""Functionals that show the limits of the theory of operator learning."""
