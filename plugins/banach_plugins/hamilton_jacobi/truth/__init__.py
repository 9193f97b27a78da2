"""Reference solutions of u_t + H(x, ∇u) = 0, by which the models are scored.

Nothing here imports the rest of the plugins, so a fault in a model cannot hide by being in its
truth too. It uses NumPy and SciPy, and JAX only to differentiate H.
"""
