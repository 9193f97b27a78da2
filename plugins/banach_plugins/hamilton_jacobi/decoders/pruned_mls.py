"""The decoder of Lanthaler and Stuart's analysis. Lengths are fractions of the periodic box."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach import DecoderModule, Grid, Sampled
from banach.geometry import Mesh, bin_of, block, flat_index, nearest, shortest
from banach_plugins.particles.sheet import fractions_of, single_valued
from banach_plugins.stages.mls.least_squares import fit_scattered, refuse_if_thin


def fill_distance(
    points: Float[Array, "points dim"], probes: Grid, among: Bool[Array, " points"] | None = None
) -> Float[Array, ""]:
    """How far a probe can be from the nearest point."""
    periodic, targets = (True,) * points.shape[1], fractions_of(probes, points.dtype)
    found = nearest(points, targets, 1, periodic, among)
    # The search only ranks. Measured again, the distance has its gradient and full precision.
    farthest = found.distances[:, 0].argmax()
    offset = shortest(points[found.indices[farthest, 0]] - targets[farthest], periodic)
    return jnp.sqrt(jnp.sum(offset**2))


def prune(
    points: Float[Array, "points dim"], spacing: Float[Array, ""], most_bins: int
) -> Bool[Array, " points"]:
    """Go through the points in order, and keep each that is `spacing` from all those kept.

    `spacing` must be at least 2 / `most_bins`.
    """
    dimension = points.shape[1]
    # A bin then holds at most one kept point, and any that is too near lies within two bins.
    per_axis = jnp.clip(2 / spacing, 1, most_bins).astype(int)
    steps, capacity = block(5, dimension) - 2, most_bins**dimension

    def consider(holders: Array, index: Array) -> tuple[Array, Array]:
        home = bin_of(points[index], per_axis)
        others = holders[flat_index(home + steps, per_axis)]
        offsets = shortest(points[others] - points[index], (True,) * dimension)
        kept = jnp.all((others < 0) | (jnp.sum(offsets**2, axis=1) >= spacing**2))
        # The spare last place takes the points that are dropped.
        return holders.at[jnp.where(kept, flat_index(home, per_axis), capacity)].set(index), kept

    return jax.lax.scan(consider, jnp.full(capacity + 1, -1), jnp.arange(len(points)))[1]


@final
class PrunedFit(DecoderModule):
    degree: int = eqx.field(static=True)
    support: float = eqx.field(static=True)

    @eqx.filter_jit
    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        sheet, labels = single_valued(latent), latent.grid
        dtype, dimension = sheet.value.dtype, len(sheet.shape)
        moved = sheet.displacement.reshape(-1, dimension) / np.array(sheet.shape)
        points = (fractions_of(labels, dtype) + moved) % 1

        fixed = jax.lax.stop_gradient(points)
        probes = Grid(labels.domain, tuple(2 * size for size in labels.shape))
        finest = max(probes.shape)
        kept = prune(fixed, 2 * jnp.maximum(fill_distance(fixed, probes), 1 / finest), finest)
        values, sound = fit_scattered(
            points,
            sheet.value.reshape(-1, 1),
            fractions_of(query, dtype),
            degree=self.degree,
            periodic=(True,) * dimension,
            radius=self.support * fill_distance(points, probes, kept),
            among=kept,
        )
        return Sampled(refuse_if_thin(values, sound, self.degree).reshape(1, *query.shape), query)
