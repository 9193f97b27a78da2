"""Ridge and kernel ridge regression, which need no gradient descent."""
