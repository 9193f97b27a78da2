"""Moving least squares on a field, so that any architecture can answer at any point."""

from typing import Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from banach import DecoderModule, Grid, Normaliser, RefusalError, Sampled
from banach.data import Functions
from banach.geometry import Mesh, map_in_chunks
from banach_plugins.particles.targets import fractions_of
from banach_plugins.stages.mls.least_squares import (
    Fit,
    coefficient_count,
    fit_at_origin,
    fit_scattered,
    monomials,
    refuse_if_thin,
)
from banach_plugins.stages.mls.stencils import stencil_around


@final
class FieldFit(DecoderModule):
    """u(x) = P(x), where the polynomial P minimises Σ wⱼ (zⱼ − P(xⱼ))² over the nearest points.

    Attributes:
        normaliser: Gives the latent field's channels the outputs' units.
        degree: The total degree of P.
    """

    normaliser: Normaliser
    degree: int = eqx.field(static=True)

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    @eqx.filter_jit
    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        mesh = latent.mesh
        known = latent.values.reshape(len(latent.values), -1).T
        targets = fractions_of(query, known.dtype)
        if not isinstance(query, Grid):
            # Padding may lie far from the shape, so it is answered at a real point instead.
            is_real = jnp.asarray(query.mask)
            targets = jnp.where(is_real[:, None], targets, targets[jnp.argmax(is_real)][None])
        periodic = tuple(axis.periodic for axis in mesh.domain.axes)
        if isinstance(mesh, Grid):
            values, sound = self._fit_grid(mesh, known, targets, periodic)
        else:
            points = fractions_of(mesh, known.dtype)
            among = jnp.asarray(mesh.mask)
            values, sound = fit_scattered(
                points, known, targets, degree=self.degree, periodic=periodic, among=among
            )
        values = refuse_if_thin(values, sound, self.degree).T.reshape(-1, *query.shape)
        return Sampled(self.normaliser.restore(values), query)

    def _fit_grid(
        self,
        grid: Grid,
        known: Float[Array, "points channels"],
        targets: Float[Array, "targets dim"],
        periodic: tuple[bool, ...],
    ) -> Fit:
        width = self.degree + 2
        if min(grid.shape) < width:
            raise RefusalError(
                f"degree {self.degree} needs {width} points on each axis, found a grid of {grid}",
                hint="lower decoder.degree, or give the input on a finer grid",
            )
        # Where the last node repeats the first, indices wrap round before it.
        shape = tuple(axis.cells(n) if axis.periodic else n for axis, n in grid.axes)
        known = known.reshape(*grid.shape, -1)[*map(slice, shape)].reshape(-1, known.shape[1])

        def fit(target: Float[Array, " dim"]) -> Fit:
            index = _index_of(target, grid, shape)
            nodes, flat, weights = stencil_around(index, width, shape, periodic)
            if grid.stretched:
                offsets = _fractions_at(nodes, grid, shape, target.dtype) - target
                offsets /= jnp.abs(offsets).max(axis=0)
            else:
                offsets = (nodes.astype(index.dtype) - index) / (width / 2)
            return fit_at_origin(monomials(offsets, self.degree), weights, known[flat])

        cost = width ** len(shape) * coefficient_count(self.degree, len(shape))
        fits: Fit = map_in_chunks(fit, targets, cost=cost)
        return fits


def _index_of(
    target: Float[Array, " dim"], grid: Grid, shape: tuple[int, ...]
) -> Float[Array, " dim"]:
    """The fractional grid index of a target, which is given as fractions of the box."""
    indices = []
    for position, (axis, points) in enumerate(grid.axes):
        if not grid.is_stretched(position):
            indices.append(target[position] * axis.cells(points) - axis.offset)
            continue
        line = grid.fractions_along(position)[: shape[position]].astype(target.dtype)
        numbers = np.arange(len(line), dtype=target.dtype)
        laps = jnp.zeros((), target.dtype)
        if axis.periodic:
            laps = jnp.floor(target[position] - line[0])
            line = np.append(line, line[0] + 1)
            numbers = np.append(numbers, numbers[-1] + 1)
        indices.append(jnp.interp(target[position] - laps, line, numbers) + laps * shape[position])
    return jnp.stack(indices)


def _fractions_at(
    nodes: Int[Array, "rows dim"], grid: Grid, shape: tuple[int, ...], dtype: DTypeLike
) -> Float[Array, "rows dim"]:
    """Where nodes sit, as fractions of the box. Those past a periodic seam lie outside it."""
    columns = []
    for position, size in enumerate(shape):
        laps, index = jnp.divmod(nodes[:, position], size)
        line = jnp.asarray(grid.fractions_along(position), dtype)
        columns.append(line[index] + laps.astype(dtype))
    return jnp.stack(columns, axis=1)
