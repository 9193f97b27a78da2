"""Moving least squares on a field, so that any architecture can answer at any point."""

from typing import Self, final

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float

from banach import DecoderModule, Grid, Normaliser, RefusalError, Sampled
from banach.data import Functions
from banach.geometry import Mesh, map_in_chunks
from banach_plugins.particles.sheet import fractions_of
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
    normaliser: Normaliser
    degree: int = eqx.field(static=True)

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    @eqx.filter_jit
    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        mesh, known = latent.mesh, latent.values.reshape(len(latent.values), -1).T
        targets = fractions_of(query, known.dtype)
        periodic = tuple(axis.periodic for axis in mesh.domain.axes)
        if isinstance(mesh, Grid):
            values, sound = self._fit_grid(mesh, known, targets, periodic)
        else:
            points = fractions_of(mesh, known.dtype)
            values, sound = fit_scattered(
                points, known, targets, degree=self.degree, periodic=periodic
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
        cells = np.array([axis.cells(points) for axis, points in grid.axes])
        offsets = np.array([axis.offset for axis in grid.domain.axes], known.dtype)
        # Where the last node repeats the first, indices wrap round before it.
        shape = tuple(np.where(periodic, cells, grid.shape).tolist())
        known = known.reshape(*grid.shape, -1)[*map(slice, shape)].reshape(-1, known.shape[1])

        def fit(target: Float[Array, " dim"]) -> Fit:
            index = target * cells - offsets
            nodes, flat, weights = stencil_around(index, width, shape, periodic)
            basis = monomials((nodes - index) / (width / 2), self.degree)
            return fit_at_origin(basis, weights, known[flat])

        cost = width ** len(shape) * coefficient_count(self.degree, len(shape))
        fits: Fit = map_in_chunks(fit, targets, cost=cost)
        return fits
