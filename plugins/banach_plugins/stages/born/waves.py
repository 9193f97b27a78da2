"""The Laplacian's eigenfunctions on a box, and their derivatives, as a matrix for each axis.

A spectrum has its axes in the reverse of the grid's order, which saves transpositions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import Grid
from banach.geometry import Floats

#: The most knots on each axis, by the domain's dimension.
_KNOTS = {1: 16, 2: 10, 3: 6}


@final
@dataclass(frozen=True)
class Waves:
    """The waves with the lowest wavenumbers, at the true positions of a grid's points.

    A wavenumber counts half waves between walls, and whole waves on a periodic axis.

    Attributes:
        modes: On each axis, the wavenumbers are 0, 1, ..., modes − 1.
        periodic: Whether each axis wraps round.
        zero_walls: Between walls, whether the waves are sines. Otherwise they are cosines.
        coarsest: The coarsest grid to work on. A coarser one would alias products into the band.
    """

    modes: tuple[int, ...]
    periodic: tuple[bool, ...]
    zero_walls: bool
    coarsest: tuple[int, ...]

    @classmethod
    def resolved_by(cls, grid: Grid, modes: int, *, zero_walls: bool) -> Self:
        """Up to `modes` wavenumbers on each axis, without those that `grid` cannot tell apart."""
        kept, coarsest = [], []
        for index, (axis, points) in enumerate(grid.axes):
            if grid.is_stretched(index):
                # A wave must be resolved everywhere, so the widest cell decides.
                cells = round(1 / float(grid.weights_along(index).max()))
            else:
                cells = axis.cells(points)
            if axis.periodic:
                kept.append(min(modes, (cells + 1) // 2))
                coarsest.append(min(points, 4 * kept[-1] + 2))
            else:
                kept.append(min(modes, cells))
                coarsest.append(min(points, 2 * kept[-1] + 2))
        periodic = tuple(axis.periodic for axis in grid.domain.axes)
        return cls(tuple(kept), periodic, zero_walls, tuple(coarsest))

    def analyse(
        self, values: Float[Array, "channels *shape"], grid: Grid, along: int | None
    ) -> Float[Array, "channels *band"]:
        """The inner products with the waves or, for a flux, with their slopes `along` one axis."""
        matrices = [
            (self._on_axis(grid, index, slope=index == along) * grid.weights_along(index)).T
            for index in range(len(grid.shape))
        ]
        return _apply_on_each_axis(values, matrices)

    def synthesise(
        self, spectrum: Float[Array, "channels *band"], grid: Grid, along: int | None
    ) -> Float[Array, "channels *shape"]:
        """The sum of the waves, or of their slopes `along` one axis, with these coefficients."""
        matrices = [
            self._on_axis(grid, index, slope=index == along) for index in range(len(grid.shape))
        ]
        return _apply_on_each_axis(spectrum, matrices[::-1])

    @property
    def knots(self) -> list[Floats]:
        """On each axis, the wavenumbers at which a multiplier is learnt. They thin out upwards."""
        most = _KNOTS[len(self.modes)]
        return [np.geomspace(1, modes, min(most, modes)) - 1 for modes in self.modes]

    def interpolate(
        self, at_knots: Float[Array, "channels *knots"]
    ) -> Float[Array, "channels *band"]:
        """A multiplier at every wave, linearly interpolated between the knots."""
        matrices = []
        for index, knots in enumerate(self.knots):
            wavenumbers = self._wavenumbers(index)
            hats = [np.interp(wavenumbers, knots, unit) for unit in np.eye(len(knots))]
            matrices.append(np.array(hats))
        return _apply_on_each_axis(at_knots, matrices)

    def _wavenumbers(self, index: int) -> Floats:
        """Each wave's number. On a periodic axis, the sines follow the cosines."""
        numbers = np.arange(self.modes[index], dtype=float)
        return np.concatenate([numbers, numbers[1:]]) if self.periodic[index] else numbers

    def _on_axis(self, grid: Grid, index: int, *, slope: bool) -> Floats:
        """Orthonormal waves, of shape (wave, point). A slope is its wave a quarter turn ahead."""
        numbers = self._wavenumbers(index)[:, None]
        if self.periodic[index]:
            half_turns = 2 * numbers * grid.fractions_along(index)
            is_sine = np.arange(len(numbers))[:, None] >= self.modes[index]
        else:
            half_turns = numbers * grid.fractions_along(index)
            is_sine = np.full(numbers.shape, self.zero_walls)
        phases = np.where(is_sine, -0.5, 0)
        if slope:
            phases = phases + 0.5
        norms = np.where(numbers > 0, 2**0.5, 1)
        return np.asarray(norms * np.cos(np.pi * (half_turns + phases)))


def _apply_on_each_axis(values: Array, matrices: Sequence[Floats]) -> Array:
    """Apply one matrix on each axis, as plain 2D products. The axes end up reversed."""
    for done, matrix in enumerate(reversed(matrices)):
        if done > 0:
            values = jnp.moveaxis(values, -1 - done, -1)
        rows = values.reshape(-1, len(matrix)) @ jnp.asarray(matrix, values.dtype)
        values = rows.reshape(*values.shape[:-1], -1)
    return values
