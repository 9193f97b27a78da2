"""Periodic convolution, by FFT or, for a format that has no complex numbers, by real matrices."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

#: Inside `with only_real_numbers(True)`, `convolved` uses matrices, which ONNX can hold.
only_real_numbers = jax.make_user_context(False)

#: The real and the imaginary part of an array.
_Parts = tuple[Array, Array]


def convolved(
    values: Float[Array, "channels *shape"], response: Float[Array, "2 channels *frequencies"]
) -> Float[Array, "channels *shape"]:
    """F⁻¹ (R F u) for each channel u, where F is `rfftn` over all axes but the channels'.

    Args:
        values: One period of each channel.
        response: The real part of each channel's R, and then the imaginary part.
    """
    real, imaginary = response
    if only_real_numbers.value:
        return _by_matrices(values, (real, imaginary))
    axes = tuple(range(1, values.ndim))
    spectrum = jax.lax.complex(real, imaginary) * jnp.fft.rfftn(values, axes=axes)
    return jnp.fft.irfftn(spectrum, values.shape[1:], axes)


def _by_matrices(values: Array, response: _Parts) -> Array:
    *leading, last = values.shape[1:]
    # Each matrix is what NumPy's transform makes of the identity.
    parts = _along((values, jnp.zeros_like(values)), np.fft.rfft(np.eye(last)), -1)
    for axis, points in enumerate(leading, start=1):
        parts = _along(parts, np.fft.fft(np.eye(points)), axis)
    (a, b), (c, d) = parts, response
    parts = a * c - b * d, a * d + b * c
    for axis, points in enumerate(leading, start=1):
        parts = _along(parts, np.fft.ifft(np.eye(points)), axis)
    unit = np.eye(last // 2 + 1)
    inverse = np.fft.irfft(unit, last) - 1j * np.fft.irfft(1j * unit, last)
    return _along(parts, inverse, -1)[0]


def _along(parts: _Parts, matrix: np.ndarray, axis: int) -> _Parts:
    """The product of one axis of a complex array with a complex matrix."""
    a, b = (jnp.moveaxis(part, axis, -1) for part in parts)
    c, d = (jnp.asarray(part, a.dtype) for part in (matrix.real, matrix.imag))
    return jnp.moveaxis(a @ c - b @ d, -1, axis), jnp.moveaxis(a @ d + b @ c, -1, axis)
