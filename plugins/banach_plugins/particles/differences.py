"""Finite differences on a periodic grid with unit spacing."""

import math
from collections.abc import Mapping

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

#: The first derivative to sixth order, as the weight of each offset.
_DERIVATIVE = {-3: -1 / 60, -2: 3 / 20, -1: -3 / 4, 1: 3 / 4, 2: -3 / 20, 3: 1 / 60}


def derivative(values: Float[Array, "*shape"], axis: int) -> Float[Array, "*shape"]:
    """The first derivative along one axis."""
    return _apply(_DERIVATIVE, values, axis)


def difference(values: Float[Array, "*shape"], axis: int, order: int) -> Float[Array, "*shape"]:
    """The central difference of an even order, such as f₋₁ − 2f₀ + f₁ for order 2."""
    stencil = {k - order // 2: (-1.0) ** k * math.comb(order, k) for k in range(order + 1)}
    return _apply(stencil, values, axis)


def remainder_factor(order: int) -> float:
    """The error of an interpolant of an even order, as a multiple of that order's difference.

    Midway between nodes, Lagrange's remainder is C(n, n/2) / 4ⁿ times the n-th difference. That
    falls short for waves of only a few cells, so it is doubled.
    """
    return float(2 * math.comb(order, order // 2) / 4**order)


def _apply(stencil: Mapping[int, float], values: Array, axis: int) -> Array:
    reach, size = max(stencil), values.shape[axis]
    margins = [(reach, reach) if each == axis else (0, 0) for each in range(values.ndim)]
    padded = jnp.pad(values, margins, mode="wrap")
    total = jnp.zeros_like(values)
    for offset, weight in stencil.items():
        start = reach + offset
        total += weight * jax.lax.slice_in_dim(padded, start, start + size, axis=axis)
    return total
