"""The Fourier transform, truncated to a band, as a small real matrix for each axis.

With few frequencies this beats an FFT, costs the same at prime sizes and needs no complex
numbers. Zero padding is free: it only lengthens the period in the matrix.
"""

import math
from dataclasses import dataclass
from typing import Self, final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import Grid
from banach.geometry import Floats, axis_fractions, axis_weights
from banach.spaces import Domain

_DEFAULT_MODES = {1: 16, 2: 12, 3: 6}


@final
@dataclass(frozen=True)
class Band:
    """The frequencies |k| <= modes on each axis. The last axis holds k >= 0 only."""

    modes: tuple[int, ...]
    #: Each axis's period, in units of its length.
    periods: tuple[float, ...]
    #: The coarsest grid to work on. A coarser one would alias the activations into the band.
    coarsest: tuple[int, ...]

    @classmethod
    def resolved_by(
        cls, domain: Domain, shape: tuple[int, ...], modes: int | None, padding: float
    ) -> Self:
        """The band of `modes`, less what a grid of `shape` cannot tell apart."""
        periods = tuple(1.0 if axis.periodic else 1 + padding for axis in domain.axes)
        kept = tuple(
            min(
                modes or min(_DEFAULT_MODES[domain.dimension], max(points // 3, 1)),
                int((axis.cells(points) * period - 1) / 2),
            )
            for axis, points, period in zip(domain.axes, shape, periods, strict=True)
        )
        return cls(
            kept, periods, tuple(min(n, 4 * k + 2) for n, k in zip(shape, kept, strict=True))
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return (*(2 * modes + 1 for modes in self.modes[:-1]), self.modes[-1] + 1)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def along(self, index: int) -> "Band":
        """The band of one axis alone."""
        return Band((self.modes[index],), (self.periods[index],), (self.coarsest[index],))

    def working_grid(self, grid: Grid) -> Grid:
        return Grid(grid.domain, tuple(map(max, grid.shape, self.coarsest)))

    def analyse(self, values: Float[Array, "c *shape"], grid: Grid) -> Float[Array, "c 2 band"]:
        """The real and imaginary parts of each Fourier coefficient."""
        # The last axis goes first, so that only the small truncated arrays are ever transposed.
        spectrum, done = values, 1
        for index in reversed(range(len(grid.shape))):
            weights = axis_weights(*grid.axes[index]) / self.periods[index]
            matrix = jnp.asarray(
                self._waves(grid, index) * weights[:, None, None, None], values.dtype
            )
            points, parts, _, frequencies = matrix.shape
            spectrum = _along_middle(spectrum, matrix.reshape(points * parts, -1), done)
            done *= frequencies
        return spectrum.reshape(len(values), 2, self.size)

    def synthesise(
        self, spectrum: Float[Array, "c 2 band"], grid: Grid
    ) -> Float[Array, "c *shape"]:
        """The real function with these coefficients."""
        values, left = spectrum, self.size
        for index in range(len(grid.shape)):
            waves = self._waves(grid, index)
            points, parts, _, frequencies = waves.shape
            if parts == 1:
                waves[..., 1:] *= 2  # each k > 0 also stands for -k
            left //= frequencies
            matrix = jnp.asarray(waves.reshape(points * parts, -1).T, spectrum.dtype)
            values = _along_middle(values, matrix, left)
        return values.reshape(len(spectrum), *grid.shape)

    def _waves(self, grid: Grid, index: int) -> Floats:
        """Multiplication by exp(-2πikx), as (point, part in, part out, frequency)."""
        modes, is_last = self.modes[index], index == len(grid.shape) - 1
        frequencies = np.arange(0 if is_last else -modes, modes + 1) / self.periods[index]
        angles = 2 * np.pi * np.outer(axis_fractions(*grid.axes[index]), frequencies)
        cos, sin = np.cos(angles), np.sin(angles)
        rotation = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1, 3)
        return rotation[:, :1] if is_last else rotation


def _along_middle(array: Array, matrix: Array, trailing: int) -> Array:
    """Contract `matrix` with the axis of `array` that has `trailing` values behind it."""
    # A plain 2D product, since einsum would transpose the largest arrays.
    rows = array.reshape(-1, len(matrix), trailing).mT.reshape(-1, len(matrix))
    return (rows @ matrix).reshape(-1, trailing, matrix.shape[1]).mT
