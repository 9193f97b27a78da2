"""Moves a sheet's values to a grid one axis at a time, which is far cheaper than point by point.

Along the first label axis, each line of particles is interpolated to where its first coordinate
is that of a grid line. The new particles then have the right first coordinate, and the next axis
follows. This needs each coordinate to rise along its own axis, as it does well before a caustic.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from banach import Grid, Sampled
from banach_plugins.hamilton_jacobi.decoders.inversion import lagrange_coefficients
from banach_plugins.particles.differences import difference, remainder_factor
from banach_plugins.particles.states import unpack

#: From a linear guess, these leave an error far below that of the interpolant.
_NEWTON_STEPS = 2
#: Positions must rise by this many cells from each particle to the next.
_LEAST_RISE = 0.05
#: Up to this many particles, comparing with them all is faster than bisection.
_SHORT_LINE = 64


class Cascaded(NamedTuple):
    """Values on a grid, and an estimate of their error, which is infinite if they are not sound."""

    values: Float[Array, "..."]
    error: Float[Array, ""]


def cascade(particles: Sampled, query: Grid, nodes: int) -> Cascaded:
    """The solution on a grid, by one-dimensional interpolants through `nodes` particles each."""
    q, p, value = unpack(particles.values)
    labels, dtype = particles.grid, value.dtype
    # Lengths are in cells of the labels, as they are for a `Sheet`.
    channels, slopes, lines = [], [], []
    for axis, count in enumerate(labels.shape):
        spacing = labels.domain.axes[axis].length / count
        start = jax.lax.broadcasted_iota(dtype, value.shape, axis)
        channels.append((q[axis] - labels.domain.axes[axis].lower) / spacing - start)
        slopes.append(p[axis] * spacing)
        lines.append(jnp.asarray(count * query.fractions_along(axis), dtype))
    offset = value.ravel()[0]
    channels.append(value - offset)
    error = jnp.zeros((), dtype)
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
    margins = [
        (nodes // 2 - 1, nodes // 2) if each == axis else (0, 0) for each in range(values.ndim)
    ]
    padded = jnp.pad(values, margins, mode="wrap")
    shifted = jnp.stack(
        [jax.lax.slice_in_dim(padded, k, k + size, axis=axis) for k in range(nodes)]
    )
    return list(jnp.tensordot(lagrange_coefficients(nodes).astype(values.dtype), shifted, 1))


def _solve(
    polynomials: list[Array], displacement: Array, targets: Array, axis: int
) -> tuple[Int[Array, "..."], Array]:
    """For each line and target, the cell that ends there, and the place from that cell's middle."""
    size, dtype = displacement.shape[axis], displacement.dtype
    first = jax.lax.slice_in_dim(displacement, 0, 1, axis=axis)
    goal = targets - size * jnp.floor((targets - first) / size)
    cell = _cell_before(displacement, goal, axis)
    miss = [_at(polynomial, cell, axis) for polynomial in polynomials]
    miss[0] += cell.astype(dtype) + 0.5 - goal
    miss[1] += 1
    rates = [power * coefficient for power, coefficient in enumerate(miss)][1:]
    within = -miss[0] / miss[1]
    for _ in range(_NEWTON_STEPS):
        within -= _horner(miss, within) / _horner(rates, within)
    return cell, within


def _cell_before(displacement: Array, goal: Array, axis: int) -> Int[Array, "..."]:
    """On each line, the last particle that is not past each goal."""
    size = displacement.shape[axis]
    positions = displacement + jax.lax.broadcasted_iota(goal.dtype, displacement.shape, axis)
    if size <= _SHORT_LINE:
        later = jnp.expand_dims(jnp.moveaxis(positions, axis, 0)[1:], axis + 1)
        return jnp.sum(later <= goal[None], axis=0, dtype=np.int32)
    cell = jnp.zeros(goal.shape, np.int32)
    for power in reversed(range((size - 1).bit_length())):
        trial = jnp.minimum(cell + 2**power, size - 1)
        cell = jnp.where(_at(positions, trial, axis) <= goal, trial, cell)
    return cell


def _at(values: Array, cell: Int[Array, "..."], axis: int) -> Array:
    """`jnp.take_along_axis`, by one flat index, which XLA makes much faster code for."""
    numbers = jnp.arange(values.size, dtype=cell.dtype).reshape(values.shape)
    index = jax.lax.slice_in_dim(numbers, 0, 1, axis=axis) + cell * math.prod(
        values.shape[axis + 1 :]
    )
    return values.ravel().at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _horner(coefficients: list[Array], place: Array) -> Array:
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * place + coefficient
    return total
