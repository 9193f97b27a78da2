"""Random subsets of a large mesh's points, weighted so that integrals stay unbiased."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Sampled

#: Probabilities are whole shares of this, since a float's running sum would lose the small ones.
_TICKETS = 2**29


def random_subset(function: Sampled, count: int, key: PRNGKeyArray) -> Sampled:
    """A function at `count` of its points, drawn at random. JAX can trace it.

    Point i of n is drawn with the probability p_i = (w_i + 1/n) / 2, where w_i is its weight, and
    then weighs w_i / (count p_i). So every integral is right on average. Half of the draws follow
    the volume, which keeps the variance small, and half follow the mesh's own refinement.

    Args:
        function: One sample. It is returned as it is if it is on a grid, or has few enough points.
        count: The number of points to keep. Padding is never drawn. A sample with fewer real points
            keeps all of them, and is padded to this size.
        key: Decides the draw. The same key draws the same points from the same weights.
    """
    mesh = function.mesh
    if not isinstance(mesh, PointSet) or mesh.size <= count:
        return function
    return random_points(function, count, key)[1]


def random_points(
    function: Sampled, count: int, key: PRNGKeyArray
) -> tuple[Int[Array, " count"], Sampled]:
    """The indices of the points that `random_subset` draws from a point set, and the subset."""
    mesh, dtype = function.mesh, function.values.dtype
    assert isinstance(mesh, PointSet)
    chosen, weights = _drawn(jnp.asarray(mesh.weights, dtype), count, key)
    coordinates = jnp.asarray(mesh.coordinates, dtype)[:, chosen]
    subset = replace(mesh, coordinates=coordinates, weights=weights, is_fixed=False)
    mask = None if function.mask is None else function.mask[:, chosen]
    return chosen, Sampled(function.values[:, chosen], subset, mask)


def _drawn(
    weights: Float[Array, " points"], count: int, key: PRNGKeyArray
) -> tuple[Int[Array, " count"], Float[Array, " count"]]:
    """The indices of the points that are drawn, and their new weights."""
    dtype = weights.dtype
    real = weights > 0
    total = real.sum(dtype=jnp.int32)
    chances = jnp.where(real, (weights + 1 / total.astype(dtype)) / 2, 0)
    tickets = jnp.ceil(_TICKETS * chances).astype(jnp.int32)
    ends = jnp.cumsum(tickets, dtype=jnp.int32)

    # One draw from each of `count` equal runs of tickets, which seldom takes a point twice.
    places = jnp.arange(count, dtype=jnp.int32)
    run = (ends[-1] + count - 1) // count
    draws = (run * places + jax.random.randint(key, (count,), 0, run, jnp.int32)) % ends[-1]
    drawn = jnp.searchsorted(ends, draws, side="right")
    drawn_weights = weights[drawn] * run.astype(dtype) / tickets[drawn].astype(dtype)

    ranks = jnp.minimum(places, total - 1)
    every = jnp.searchsorted(jnp.cumsum(real, dtype=jnp.int32), ranks, side="right")
    every_weights = jnp.where(places < total, weights[every], 0)
    all_fit = total <= count
    return jnp.where(all_fit, every, drawn), jnp.where(all_fit, every_weights, drawn_weights)
