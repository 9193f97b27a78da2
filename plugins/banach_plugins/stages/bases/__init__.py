"""Encoders and decoders in fixed tensor-product bases: Fourier, Legendre and interpolation."""
