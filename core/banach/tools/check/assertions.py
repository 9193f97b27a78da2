"""Compares the values that stages give, whether those are arrays or sampled functions."""

import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from banach.geometry.grids import Floats
from banach.geometry.sampled import Sampled, Value


def values_of(value: Value | ArrayLike) -> Floats:
    """The numbers in an array or a sampled function, as a NumPy array."""
    return np.asarray(value.values if isinstance(value, Sampled) else value)


def with_values(value: Value, values: ArrayLike) -> Value:
    """A value of the same type as `value`, and on the same mesh, that holds other numbers."""
    array = jnp.asarray(values)
    return value.with_values(array) if isinstance(value, Sampled) else array


def assert_close(
    found: Value | ArrayLike, expected: Value | ArrayLike, what: str, tolerance: float = 1e-8
) -> None:
    """Raise an `AssertionError` unless two values agree.

    Args:
        found: An array or a sampled function.
        expected: Another, of the same shape.
        what: What it means if they differ. The error's message starts with it.
        tolerance: The largest difference allowed, as a share of the largest number in either.
    """
    first, second = values_of(found), values_of(expected)
    if first.shape != second.shape:
        raise AssertionError(f"{what}: shape {first.shape} differs from {second.shape}")
    difference = np.abs(first - second).max()
    size = max(np.abs(first).max(), np.abs(second).max())
    if not difference <= tolerance * size:  # written so that NaN fails
        raise AssertionError(f"{what}: off by {difference / size:.2g} of its size")
