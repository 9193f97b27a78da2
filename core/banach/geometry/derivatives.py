"""Derivatives of functions on grids, by differences between neighbouring points."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach.geometry.grids import Floats
from banach.geometry.sampled import Sampled


def slopes_along(function: Sampled, index: int) -> tuple[Float[Array, "channels *shape"], Floats]:
    """The slope (u[i+1] − u[i]) / (x[i+1] − x[i]) across each gap between points on one axis.

    The axis counts as having length one. A periodic axis also has the gap across its seam.
    Unlike central differences, these see a zigzag from one point to the next.

    Args:
        function: Values on a grid, which may be stretched.
        index: Which axis of the domain.

    Returns:
        The slopes, with the gaps in place of that axis's points, and each gap's length.
    """
    values = function.values
    fractions = function.grid.fractions_along(index)
    repeats_first = np.isclose(fractions[-1], fractions[0] + 1, rtol=0, atol=1e-9)
    if function.grid.domain.axes[index].periodic and not repeats_first:
        first = jnp.take(values, jnp.array([0]), axis=index + 1)
        values = jnp.concatenate([values, first], axis=index + 1)
        fractions = np.append(fractions, fractions[0] + 1)
    gaps = np.diff(fractions)
    return jnp.diff(values, axis=index + 1) * _along(1 / gaps, index, values), gaps


def squared_gradient_norm(function: Sampled) -> Float[Array, ""]:
    """The mean of |∇u|² over a grid's box, summed over channels. Each axis has length one."""
    total = jnp.zeros((), function.values.dtype)
    for index in range(len(function.grid.shape)):
        slopes, gaps = slopes_along(function, index)
        means = jnp.sum(slopes**2 * _along(gaps / gaps.sum(), index, slopes), axis=index + 1)
        total += jnp.sum(means * function.weights.sum(axis=index)[None])
    return total


def _along(line: Floats, index: int, like: Array) -> Array:
    """`line`, shaped to multiply `like` along the domain's axis `index`."""
    shape = [1] * like.ndim
    shape[index + 1] = -1
    return jnp.asarray(line.reshape(shape), like.dtype)
