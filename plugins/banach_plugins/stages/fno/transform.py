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
from banach.nn import divided, only_real_numbers, times_constant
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
        spectrum = self._analysed_along_last(values, grid)
        trailing = self.shape[-1]
        for index in reversed(range(len(grid.shape) - 1)):
            matrix = self._cosines_and_sines(grid, index) * self._weights(grid, index)[:, None]
            sums = _contract_axis(spectrum, matrix, 2 * trailing)
            spectrum = _as_exponentials(sums.reshape(*sums.shape[:3], 2, trailing))
            trailing *= self.shape[index]
        return spectrum.reshape(len(values), 2, self.size)

    def synthesise(
        self, spectrum: Float[Array, "channels 2 frequencies"], grid: Grid
    ) -> Float[Array, "channels *shape"]:
        """The values on `grid` of the real function Σ c_k exp(2πi k·x)."""
        values = spectrum
        trailing = self.size
        for index, count in enumerate(self.shape[:-1]):
            trailing //= count
            terms = _as_cosines_and_sines(values.reshape(len(spectrum), -1, 2, count, trailing))
            values = _contract_axis(terms, self._cosines_and_sines(grid, index).T, 2 * trailing)
        values = self._synthesised_along_last(values, grid)
        return divided(values.reshape(len(spectrum), *grid.shape))

    def _analysed_along_last(self, values: Array, grid: Grid) -> Array:
        weights = self._weights(grid, -1)
        fast = self._fast_transform(grid)
        if fast is None:
            return _contract_axis(values, self._last_waves(grid) * weights[:, None], 1)
        lines = values.reshape(-1, fast.points) * jnp.asarray(weights, values.dtype)[None]
        return fast.analyse(lines).reshape(len(values), -1)

    def _synthesised_along_last(self, spectrum: Array, grid: Grid) -> Array:
        fast = self._fast_transform(grid)
        if fast is not None:
            return fast.synthesise(spectrum.reshape(-1, 2, self.shape[-1]))
        # Each k > 0 also stands for -k.
        copies = np.tile(np.where(np.arange(self.shape[-1]) > 0, 2, 1), 2)
        return _contract_axis(spectrum, (self._last_waves(grid) * copies).T, 1)

    def _fast_transform(self, grid: Grid) -> FastTransform | None:
        """The last axis's FFT, if it should be used. On the others, few lines are left to gain."""
        axis, points = grid.axes[-1]
        period = axis.cells(points) * self.periods[-1]
        fast = FastTransform(points, self.modes[-1], period, axis.offset)
        return fast if fast.is_faster and not only_real_numbers.value else None

    def _weights(self, grid: Grid, index: int) -> Floats:
        return axis_weights(*grid.axes[index]) / self.periods[index]

    def _angles(self, grid: Grid, index: int) -> Floats:
        """2πkx on one axis, for k >= 0, of shape (point, frequency)."""
        frequencies = np.arange(self.modes[index] + 1) / self.periods[index]
        return 2 * np.pi * np.outer(axis_fractions(*grid.axes[index]), frequencies)

    def _last_waves(self, grid: Grid) -> Floats:
        """The real and then the imaginary parts of exp(−2πikx), in a row for each point."""
        angles = self._angles(grid, -1)
        return np.hstack([np.cos(angles), -np.sin(angles)])

    def _cosines_and_sines(self, grid: Grid, index: int) -> Floats:
        """The cosines from k = 0, and then the sines from k = 1, in a row for each point.

        They span the same waves as the exponentials, whose complex matrix would cost twice as much.
        """
        angles = self._angles(grid, index)
        return np.hstack([np.cos(angles), np.sin(angles[:, 1:])])


def _as_exponentials(
    sums: Float[Array, "channels leading count 2 trailing"],
) -> Float[Array, "channels leading 2 count trailing"]:
    """From the sums C_k and S_k against cosines and sines, those against exp(∓ikx): C_k ∓ i S_k."""
    modes = sums.shape[2] // 2
    mean, cosines, sines = jnp.split(sums.swapaxes(2, 3), [1, modes + 1], 3)
    turned = _times_i(sines)
    return jnp.concatenate([jnp.flip(cosines + turned, 3), mean, cosines - turned], 3)


def _as_cosines_and_sines(
    spectrum: Float[Array, "channels leading 2 count trailing"],
) -> Float[Array, "channels leading count 2 trailing"]:
    """From the c_k, the coefficients of cosines, c_k + c_−k, and of sines, i (c_k − c_−k)."""
    modes = spectrum.shape[3] // 2
    negative, mean, positive = jnp.split(spectrum, [modes, modes + 1], 3)
    negative = jnp.flip(negative, 3)
    terms = [mean, positive + negative, _times_i(positive - negative)]
    return jnp.concatenate(terms, 3).swapaxes(2, 3)


def _times_i(parts: Array) -> Array:
    """The parts are the real and the imaginary, along the third axis."""
    return jnp.stack([-parts[:, :, 1], parts[:, :, 0]], 2)


def _contract_axis(array: Array, matrix: Floats, trailing: int) -> Array:
    """Contract `matrix` with the axis of `array` that has `trailing` values behind it."""
    # A plain product, since einsum would transpose the largest arrays. The channels stay an axis
    # of their own, so that the next one can be divided among devices.
    channels, (size, new_size) = len(array), matrix.shape
    rows = array.reshape(channels, -1, size, trailing).mT.reshape(channels, -1, size)
    return times_constant(rows, matrix).reshape(channels, -1, trailing, new_size).mT
