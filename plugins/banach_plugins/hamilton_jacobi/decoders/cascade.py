"""Moves a sheet's values to a grid one axis at a time, which is far cheaper than point by point.

Along the first label axis, each line of particles is interpolated to where its first coordinate
is that of a grid line. The new particles then have the right first coordinate, and the next axis
follows. This needs each coordinate to rise along its own axis, as it does well before a caustic.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from banach_plugins.hamilton_jacobi.decoders.inversion import lagrange_coefficients
from banach_plugins.particles.differences import difference, remainder_factor

#: From a linear guess, these leave an error far below that of the interpolant.
_NEWTON_STEPS = 2
#: Positions must rise by this many cells from each particle to the next.
_LEAST_RISE = 0.05


class Cascaded(NamedTuple):
    """Values on a grid, and an estimate of their error, which is infinite if they are not sound."""

    values: Float[Array, "..."]
    error: Float[Array, ""]


def cascade(
    displacement: Sequence[Array],
    momentum: Sequence[Array],
    value: Float[Array, "*shape"],
    lines: Sequence[Float[Array, " points"]],
    nodes: int,
) -> Cascaded:
    """The solution on a tensor-product grid. Lengths are in cells, as they are for a `Sheet`.

    Args:
        displacement: How far each particle has moved, with one array for each axis.
        momentum: The slope of u at each particle, likewise.
        value: u at each particle.
        lines: The grid's points on each axis.
        nodes: The particles in each one-dimensional interpolant.
    """
    offset = value.ravel()[0]
    channels, slopes = [*displacement, value - offset], list(momentum)
    error = jnp.zeros((), value.dtype)
    for axis, line in enumerate(lines):
        error += _error_along(axis, channels, slopes, nodes)
        own, *others = (_polynomials(channel, axis, nodes) for channel in channels)
        targets = jnp.expand_dims(line, [each for each in range(len(lines)) if each != axis])
        cell, within = _solve(own, channels[0], targets, axis)
        channels = [_horner([_at(c, cell, axis) for c in other], within) for other in others]
        slopes = [_at(slope, cell, axis) for slope in slopes[1:]]
    return Cascaded(channels[0] + offset, error)


def _error_along(axis: int, channels: list[Array], slopes: list[Array], nodes: int) -> Array:
    """The error of interpolating along one axis, as in `Sheet.interpolation_error`."""
    *astray, excess = (difference(channel, axis, nodes) for channel in channels)
    for slope, each in zip(slopes, astray, strict=True):
        excess -= slope * each
    rise = 1 + jnp.roll(channels[0], -1, axis) - channels[0]
    largest = jnp.where(rise > _LEAST_RISE, jnp.abs(excess), jnp.inf).max()
    return jax.lax.stop_gradient(remainder_factor(nodes) * largest)


def _polynomials(values: Array, axis: int, nodes: int) -> list[Array]:
    """Each cell's polynomial about its middle, as one array for each power."""
    size = values.shape[axis]
    margins = [(nodes // 2 - 1, nodes // 2) if each == axis else (0, 0) for each in range(values.ndim)]
    padded = jnp.pad(values, margins, mode="wrap")
    shifted = jnp.stack([jax.lax.slice_in_dim(padded, k, k + size, axis=axis) for k in range(nodes)])
    return list(jnp.tensordot(lagrange_coefficients(nodes).astype(values.dtype), shifted, 1))


def _solve(
    polynomials: list[Array], displacement: Array, targets: Array, axis: int
) -> tuple[Int[Array, "..."], Array]:
    """For each line and target, the cell that ends there, and the place from that cell's middle."""
    size, dtype = displacement.shape[axis], displacement.dtype
    first = jax.lax.slice_in_dim(displacement, 0, 1, axis=axis)
    goal = targets - size * jnp.floor((targets - first) / size)
    cell = jnp.zeros(goal.shape, np.int32)
    for power in reversed(range((size - 1).bit_length())):
        trial = jnp.minimum(cell + 2**power, size - 1)
        cell = jnp.where(trial.astype(dtype) + _at(displacement, trial, axis) <= goal, trial, cell)
    cell = jax.lax.optimization_barrier(cell)

    miss = [_at(polynomial, cell, axis) for polynomial in polynomials]
    miss[0] += cell.astype(dtype) + 0.5 - goal
    miss[1] += 1
    rates = [power * coefficient for power, coefficient in enumerate(miss)][1:]
    within = -miss[0] / miss[1]
    for _ in range(_NEWTON_STEPS):
        within -= _horner(miss, within) / _horner(rates, within)
    return cell, within


def _at(values: Array, cell: Int[Array, "..."], axis: int) -> Array:
    return jnp.take_along_axis(values, cell, axis, mode="promise_in_bounds", wrap_negative_indices=False)


def _horner(coefficients: list[Array], place: Array) -> Array:
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * place + coefficient
    return total
