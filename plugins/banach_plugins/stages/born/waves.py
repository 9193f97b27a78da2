"""The Laplacian's eigenfunctions on a box, and their derivatives, as a matrix for each axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import Grid
from banach.geometry import Floats, axis_fractions, axis_weights
from banach.spaces import Axis

#: On each axis, by dimension.
_KNOTS = {1: 16, 2: 10, 3: 6}


@final
@dataclass(frozen=True)
class Waves:
    """Wavenumbers below `modes`: in half waves between walls, and whole ones on a periodic axis."""

    modes: tuple[int, ...]
    periodic: tuple[bool, ...]
    zero_walls: bool
    #: The coarsest grid to work on. A coarser one would alias the products into the band.
    coarsest: tuple[int, ...]

    @classmethod
    def resolved_by(cls, grid: Grid, modes: int, *, zero_walls: bool) -> Self:
        periodic = tuple(axis.periodic for axis in grid.domain.axes)
        kept = [
            min(modes, (axis.cells(n) + 1) // 2 if axis.periodic else axis.cells(n))
            for axis, n in grid.axes
        ]
        coarsest = [
            min(n, 2 * k * (1 + p) + 2) for n, k, p in zip(grid.shape, kept, periodic, strict=True)
        ]
        return cls(tuple(kept), periodic, zero_walls, tuple(coarsest))

    def working_grid(self, grid: Grid) -> Grid:
        return Grid(grid.domain, tuple(map(max, grid.shape, self.coarsest)))

    def analyse(
        self, values: Float[Array, "c *n"], grid: Grid, along: int | None
    ) -> Float[Array, "c *reversed_band"]:
        """Coefficients on the waves or, for a flux, on their slopes `along` one axis."""
        tables = [
            (self._table(index, *axis, slope=index == along) * axis_weights(*axis)).T
            for index, axis in enumerate(grid.axes)
        ]
        return _separable(values, tables)

    def synthesise(
        self, spectrum: Float[Array, "c *reversed_band"], grid: Grid, along: int | None
    ) -> Float[Array, "c *n"]:
        tables = [self._table(i, *axis, slope=i == along) for i, axis in enumerate(grid.axes)]
        return _separable(spectrum, tables[::-1])

    @property
    def knots(self) -> list[Floats]:
        """On each axis, the wavenumbers at which a multiplier is learnt. They thin out upwards."""
        most = _KNOTS[len(self.modes)]
        return [np.geomspace(1, modes, min(most, modes)) - 1 for modes in self.modes]

    def interpolate(self, at_knots: Float[Array, "c *knots"]) -> Float[Array, "c *reversed_band"]:
        hats = [
            np.array([np.interp(self._numbers(index), knots, unit) for unit in np.eye(len(knots))])
            for index, knots in enumerate(self.knots)
        ]
        return _separable(at_knots, hats)

    def _numbers(self, index: int) -> Floats:
        """Each wave's number. On a periodic axis, the sines follow the cosines."""
        numbers = np.arange(self.modes[index], dtype=float)
        return np.concatenate([numbers, numbers[1:]]) if self.periodic[index] else numbers

    def _table(self, index: int, axis: Axis, points: int, *, slope: bool) -> Floats:
        """Orthonormal rows, as (wave, point). A slope is its wave a quarter turn ahead."""
        numbers = self._numbers(index)[:, None]
        is_sine = (
            np.arange(len(numbers))[:, None] >= self.modes[index]
            if axis.periodic
            else self.zero_walls
        )
        half_turns = (1 + axis.periodic) * numbers * axis_fractions(axis, points)
        waves = np.cos(np.pi * (half_turns + (int(slope) - is_sine) / 2))
        return np.asarray(np.where(numbers > 0, 2**0.5, 1) * waves)


def _separable(values: Array, matrices: Sequence[Floats]) -> Array:
    """Apply one matrix on each axis, as plain 2D products. The axes end up reversed."""
    for done, matrix in enumerate(reversed(matrices)):
        values = jnp.moveaxis(values, -1 - done, -1) if done else values
        rows = values.reshape(-1, len(matrix)) @ jnp.asarray(matrix, values.dtype)
        values = rows.reshape(*values.shape[:-1], -1)
    return values
