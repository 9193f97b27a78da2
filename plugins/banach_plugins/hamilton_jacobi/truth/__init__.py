"""Reference solutions of u_t + H(x, ∇u) = 0, by which the models are scored.

Of the rest of the plugins it imports only the equation's definition, so a fault in a model cannot
hide by being in its truth too.
"""
