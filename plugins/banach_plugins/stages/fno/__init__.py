"""The Fourier neural operator, plain and factorised."""
