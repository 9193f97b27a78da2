"""The decoder of Lanthaler and Stuart's analysis. Lengths are fractions of the periodic box."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach import DecoderModule, Grid, Sampled
from banach.geometry import Mesh, bin_of, block, flat_index, map_in_chunks, nearest, shortest
from banach_plugins.particles.refusals import refuse_if_coarse, single_valued
from banach_plugins.particles.sheet import Sheet
from banach_plugins.particles.targets import fractions_of
from banach_plugins.stages.mls.least_squares import fit_scattered, refuse_if_thin

#: Pruning leaves the particles about this many times farther apart.
_THINNING = 2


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
    """Keeps particles that are two fill distances apart, and fits polynomials to those.

    Attributes:
        degree: The total degree of the polynomials.
        support: The weight's radius, in fill distances of the particles kept.
        max_error: The largest estimated error that is answered, as a share of the range of u.
    """

    degree: int = eqx.field(static=True)
    support: float = eqx.field(static=True)
    max_error: float = eqx.field(static=True)

    @eqx.filter_jit
    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        sheet = single_valued(latent)
        labels = latent.grid
        dtype, dimension = sheet.value.dtype, len(sheet.shape)
        moved = sheet.displacement.reshape(-1, dimension) / np.array(sheet.shape, dtype)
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
        values = refuse_if_thin(values, sound, self.degree)
        values = refuse_if_coarse(values, sheet, self._errors(sheet, query), self.max_error)
        return Sampled(values.reshape(1, *query.shape), query)

    def _errors(self, sheet: Sheet, query: Mesh) -> Float[Array, " targets"]:
        """An estimate of the error at each query."""
        order = 2 * (self.degree // 2 + 1)
        label_errors = _THINNING**order * sheet.interpolation_error(order)
        corners = block(2, len(sheet.shape))

        def error_at(target: Array) -> Array:
            cell = jnp.floor(sheet.locate(target)).astype(int)
            return sheet.at(label_errors, cell + corners).max()

        errors: Array = map_in_chunks(error_at, sheet.targets(query), cost=64)
        return errors
