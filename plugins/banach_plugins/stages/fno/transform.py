"""The Fourier transform, truncated to a band, as a small real matrix for each axis.

With few frequencies this beats an FFT, costs the same at prime sizes and needs no complex
numbers. Zero padding is free: it only lengthens the period in the matrix. With many frequencies,
the last axis goes by FFT instead, which gives the same numbers.

The transform counts in grid points: it takes the points of a stretched axis as evenly spaced.
That is a change of coordinates in which a boundary layer is wide, and so needs few frequencies.
"""

import math
from dataclasses import dataclass
from typing import Self, final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import Grid
from banach.geometry import Floats, axis_fractions, axis_weights
from banach.nn import divided, only_real_numbers
from banach_plugins.stages.fno.fast_transform import FastTransform


@final
@dataclass(frozen=True)
class Band:
    """The frequencies k with |k| <= modes on each axis.

    The functions are real, so the last axis holds only k >= 0. A spectrum has the shape
    (channel, 2, frequency): the real and imaginary parts, with the frequencies of all axes
    flattened into one.

    Attributes:
        modes: The highest frequency on each axis.
        periods: Each axis's period, in units of its length. It is above 1 where there is padding.
        coarsest: The coarsest grid to work on. A coarser one would alias activations into the band.
    """

    modes: tuple[int, ...]
    periods: tuple[float, ...]
    coarsest: tuple[int, ...]

    @classmethod
    def resolved_by(cls, grid: Grid, modes: int | tuple[int, ...], padding: float) -> Self:
        """The band of `modes`, without the frequencies that `grid` cannot tell apart.

        Args:
            grid: The training grid.
            modes: The highest frequency wanted, for all axes or for each.
            padding: The gap after an axis that is not periodic, as a share of its length.
        """
        wanted = modes if isinstance(modes, tuple) else (modes,) * len(grid.shape)
        kept, periods, coarsest = [], [], []
        for (axis, points), highest in zip(grid.axes, wanted, strict=True):
            period = 1.0 if axis.periodic else 1 + padding
            below_nyquist = int((axis.cells(points) * period - 1) / 2)
            kept.append(min(highest, below_nyquist))
            periods.append(period)
            coarsest.append(min(points, 4 * kept[-1] + 2))
        return cls(tuple(kept), tuple(periods), tuple(coarsest))

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of frequencies on each axis."""
        return (*(2 * modes + 1 for modes in self.modes[:-1]), self.modes[-1] + 1)

    @property
    def size(self) -> int:
        """The number of frequencies."""
        return math.prod(self.shape)

    def along(self, index: int) -> "Band":
        """The band of one axis alone."""
        return Band((self.modes[index],), (self.periods[index],), (self.coarsest[index],))

    def analyse(
        self, values: Float[Array, "channels *shape"], grid: Grid
    ) -> Float[Array, "channels 2 frequencies"]:
        """The Fourier coefficients ∫ u(x) exp(−2πi k·x) dx of values on `grid`."""
        # The last axis goes first, so that only the small truncated arrays are ever transposed.
        spectrum = values
        trailing = 1
        for index in reversed(range(len(grid.shape))):
            weights = axis_weights(*grid.axes[index]) / self.periods[index]
            fast = self._fast_transform(grid, index)
            if fast is None:
                waves = self._waves(grid, index) * weights[:, None, None, None]
                matrix = jnp.asarray(waves.reshape(-1, 2 * self.shape[index]), values.dtype)
                spectrum = _contract_axis(spectrum, matrix, trailing)
            else:
                lines = spectrum.reshape(-1, fast.points) * jnp.asarray(weights, values.dtype)[None]
                spectrum = fast.analyse(lines).reshape(len(values), -1)
            trailing *= self.shape[index]
        return spectrum.reshape(len(values), 2, self.size)

    def synthesise(
        self, spectrum: Float[Array, "channels 2 frequencies"], grid: Grid
    ) -> Float[Array, "channels *shape"]:
        """The values on `grid` of the real function Σ c_k exp(2πi k·x)."""
        values = spectrum
        trailing = self.size
        for index in range(len(grid.shape)):
            fast = self._fast_transform(grid, index)
            if fast is not None:
                values = fast.synthesise(values.reshape(-1, 2, self.shape[index]))
                continue
            waves = self._waves(grid, index)
            points, parts, _, frequencies = waves.shape
            if index == len(grid.shape) - 1:
                waves[..., 1:] *= 2  # each k > 0 also stands for -k
            trailing //= frequencies
            matrix = jnp.asarray(waves.reshape(points * parts, -1).T, spectrum.dtype)
            values = _contract_axis(values, matrix, trailing)
        return divided(values.reshape(len(spectrum), *grid.shape))

    def _fast_transform(self, grid: Grid, index: int) -> FastTransform | None:
        """The FFT of an axis, if it should be used. Before the last, few lines are left to gain."""
        if index < len(grid.shape) - 1 or only_real_numbers.value:
            return None
        axis, points = grid.axes[index]
        period = axis.cells(points) * self.periods[index]
        fast = FastTransform(points, self.modes[index], period, axis.offset)
        return fast if fast.is_faster else None

    def _waves(self, grid: Grid, index: int) -> Floats:
        """Multiplication by exp(−2πikx) on one axis, as (point, part in, part out, frequency).

        The parts are the real and the imaginary. The last axis has only a real part going in.
        """
        is_last = index == len(grid.shape) - 1
        lowest = 0 if is_last else -self.modes[index]
        frequencies = np.arange(lowest, self.modes[index] + 1) / self.periods[index]
        angles = 2 * np.pi * np.outer(axis_fractions(*grid.axes[index]), frequencies)
        cos, sin = np.cos(angles), np.sin(angles)
        rotation = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1, 3)
        return rotation[:, :1] if is_last else rotation


def _contract_axis(array: Array, matrix: Array, trailing: int) -> Array:
    """Contract `matrix` with the axis of `array` that has `trailing` values behind it."""
    # A plain product, since einsum would transpose the largest arrays. The channels stay an axis
    # of their own, so that the next one can be divided among devices.
    channels, (size, new_size) = len(array), matrix.shape
    rows = array.reshape(channels, -1, size, trailing).mT.reshape(channels, -1, size)
    return (rows @ matrix).reshape(channels, -1, trailing, new_size).mT
