"""Derivatives along one axis of a grid, as matrices: finite differences and spectral ones."""

import math

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid

#: The matrices are dense, which on a CPU is quickest at the sizes that are trained on.
MAX_AXIS_POINTS = 2049


def lagrange_matrix(
    nodes: Floats, targets: Floats, order: int, width: int, *, lean: int = 0, periodic: bool = False
) -> Floats:
    """The matrix from values at `nodes` to their derivative at `targets`.

    Each row differentiates the polynomial through the `width` nodes around its target. Near an
    end, those are the first or the last ones. The error is of order `width - order`.

    Args:
        nodes: Distinct rising positions, of shape (node,).
        targets: Positions, of shape (target,).
        order: The order of the derivative. With 0, the matrix interpolates.
        width: How many nodes each row uses, if there are so many.
        lean: By how many nodes each stencil is moved: −1 for one towards the lower end.
        periodic: Whether the nodes repeat with the period one.

    Returns:
        A matrix of shape (target, node).
    """
    count = len(nodes)
    width = min(width, count)
    if width <= order:
        raise BanachError(
            f"a derivative of order {order} needs {order + 1} points on its axis, found {count}",
            hint="use a finer grid",
        )
    first = np.searchsorted(nodes, targets - 1e-12) - width // 2 + lean
    if not periodic:
        first = np.clip(first, 0, count - width)
    turns, columns = np.divmod(first[:, None] + np.arange(width), count)
    offsets = nodes[columns] + turns - targets[:, None]
    reach = np.abs(offsets).max(axis=1, keepdims=True) + 1e-300
    powers = (offsets / reach)[:, None, :] ** np.arange(width)[:, None]
    weights = np.linalg.solve(powers, math.factorial(order) * np.eye(width)[order]) / reach**order
    matrix = np.zeros((len(targets), count))
    np.put_along_axis(matrix, columns, weights, axis=1)
    return matrix


def distinct_fractions(grid: Grid, index: int) -> Floats:
    """An axis's positions from 0 to 1, less a last one that only repeats the first."""
    fractions = grid.fractions_along(index)
    axis = grid.domain.axes[index]
    if len(fractions) > MAX_AXIS_POINTS:
        raise BanachError(
            f"derivatives are taken on at most {MAX_AXIS_POINTS} points along {axis.name}, "
            f"found {len(fractions)}",
            hint="use a coarser grid",
        )
    repeats = axis.periodic and fractions[-1] > fractions[0] + 1 - 1e-9
    return fractions[:-1] if repeats else fractions


def with_repeated_column(matrix: Floats, points: int) -> Floats:
    """A matrix on the distinct positions, made to read a last point that repeats the first."""
    if matrix.shape[1] == points:
        return matrix
    half = matrix[:, :1] / 2
    return np.hstack([half, matrix[:, 1:], half])


def difference_matrix(grid: Grid, index: int, order: int, accuracy: int, lean: int = 0) -> Floats:
    """Finite differences on one axis, in physical units, of shape (point, point).

    Args:
        grid: The grid, which may be stretched.
        index: Which axis.
        order: The order of the derivative.
        accuracy: The error falls as this power of the spacing, also at the ends.
        lean: By how many points each stencil is moved, as upwinding needs.
    """
    axis, points = grid.axes[index]
    matrix = lagrange_matrix(
        distinct_fractions(grid, index),
        grid.fractions_along(index),
        order,
        order + accuracy,
        lean=lean,
        periodic=axis.periodic,
    )
    return with_repeated_column(matrix, points) / axis.length**order


def spectral_matrix(grid: Grid, index: int, order: int) -> Floats:
    """The derivative of the trigonometric interpolant, on an evenly spaced periodic axis."""
    axis, points = grid.axes[index]
    count = len(distinct_fractions(grid, index))
    wavenumbers = 2 * np.pi * np.fft.rfftfreq(count, axis.length / count)
    column = np.fft.irfft((1j * wavenumbers) ** order, count)
    matrix = column[np.subtract.outer(np.arange(points), np.arange(count)) % count]
    return with_repeated_column(matrix, points)


def times_along(matrix: Floats, values: Array, axis: int) -> Array:
    """`matrix` applied to each line of `values` along one of the array's axes."""
    factor = jnp.asarray(matrix, values.dtype)
    if axis % values.ndim == values.ndim - 1:
        return jnp.matmul(values, factor.T, precision="highest")
    lines = values.reshape(*values.shape[: axis % values.ndim + 1], -1)
    product = jnp.matmul(factor, lines, precision="highest")
    return product.reshape(*product.shape[:-1], *values.shape[axis % values.ndim + 1 :])
