"""One-sided slopes on an even grid: of fifth order by WENO, and of first order.

The weights are Jiang and Peng's, from "Weighted ENO schemes for Hamilton–Jacobi equations".
"""

from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

_GHOSTS = 3
#: Changes of slope below about the root of this share of the largest slope count as smooth.
_SMOOTH = 1e-6


class Slopes(NamedTuple):
    """The slope along one axis at each node, as seen from each side."""

    left: Float[Array, "*shape"]
    right: Float[Array, "*shape"]

    @property
    def mean(self) -> Float[Array, "*shape"]:
        return (self.left + self.right) / 2


def cell_slopes(values: Float[Array, "..."], axis: int, spacing: float, periodic: bool) -> Array:
    """The slopes between neighbouring nodes, with three more beyond each end of the axis.

    Beyond an end that is not periodic, u goes on along a straight line.
    """
    widths = [(_GHOSTS, _GHOSTS) if index == axis else (0, 0) for index in range(values.ndim)]
    if periodic:
        return jnp.diff(jnp.pad(values, widths, mode="wrap"), axis=axis) / spacing
    return jnp.pad(jnp.diff(values, axis=axis) / spacing, widths, mode="edge")


def first_order(slopes: Float[Array, "..."], axis: int) -> Slopes:
    """The `cell_slopes` on either side of each node."""
    around = _around(slopes, axis)
    return Slopes(around[2], around[3])


def fifth_order(slopes: Float[Array, "..."], axis: int, largest: Float[Array, ""]) -> Slopes:
    """Slopes from the smoothest of the `cell_slopes` near each node.

    Args:
        slopes: As `cell_slopes` gives them.
        axis: The axis that they run along.
        largest: The size of the largest slope, which makes the weights free of units.
    """
    around = _around(slopes, axis)
    central = (7 * (around[2] + around[3]) - (around[1] + around[4])) / 12
    bends = [(after - before) * (1 / largest) for before, after in pairwise(around)]
    return Slopes(
        central - largest * _correction(*bends[:4]), central + largest * _correction(*bends[:0:-1])
    )


def _around(slopes: Array, axis: int) -> list[Array]:
    """For each node, the three slopes before it and the three after it."""
    nodes = slopes.shape[axis] - 2 * _GHOSTS + 1
    return [jax.lax.slice_in_dim(slopes, at, at + nodes, axis=axis) for at in range(2 * _GHOSTS)]


def _correction(a: Array, b: Array, c: Array, d: Array) -> Array:
    """What turns the central slope into the upwind one, from four changes of slope."""
    far = (_SMOOTH + 13 * (a - b) ** 2 + 3 * (a - 3 * b) ** 2) ** 2
    middle = (_SMOOTH + 13 * (b - c) ** 2 + 3 * (b + c) ** 2) ** 2
    near = (_SMOOTH + 13 * (c - d) ** 2 + 3 * (3 * c - d) ** 2) ** 2
    # The weights are 1/far, 6/middle and 3/near. A common denominator saves two divisions.
    first, second, third = middle * near, 6 * far * near, 3 * far * middle
    weighted = 2 * first * (a - 2 * b + c) + (third - first - second) / 2 * (b - 2 * c + d)
    return weighted / (6 * (first + second + third))
