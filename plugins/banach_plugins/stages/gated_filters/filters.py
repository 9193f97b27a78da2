"""Convolutions whose kernels are sums of Gaussians and their derivatives, at all scales.

The narrowest are the derivatives of a differential equation, and sums of the wide ones give
operators such as an inverse Laplacian. So a few dozen weights describe a filter at every frequency.
Lengths count in grid points.
"""

import itertools
import math
from dataclasses import dataclass
from typing import final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.fft import next_fast_len

from banach import Grid
from banach.geometry import Floats
from banach.nn import convolved

#: The width of the narrowest Gaussian in grid points, and of the widest as a share of the grid.
_NARROWEST = 0.5
_WIDEST = 0.25
#: The gap that keeps the ends of an axis apart if it is not periodic, as a share of its length.
_GAP = 0.25


@final
@dataclass(frozen=True)
class FilterBasis:
    """The kernels ∂^α G_s, for Gaussians G_s of several widths s and all orders |α| ≤ `order`.

    In frequency a kernel is ±(ik)^α exp(−s²|k|²/2), which is scaled to a peak of one. The first
    width is zero, which gives the identity and the exact derivatives.

    Attributes:
        grid: The grid of the functions that are filtered.
        scales: The number of widths.
        order: The highest order of a derivative.
    """

    grid: Grid
    scales: int
    order: int

    @property
    def size(self) -> int:
        """The number of kernels."""
        return self.scales * len(self._orders)

    def responses(self, weights: Float[Array, "... channels kernels"]) -> Float[Array, "..."]:
        """What each sum of kernels multiplies a real FFT by.

        Args:
            weights: Each channel's filter. There may be further axes in front, such as layers.

        Returns:
            The real and imaginary parts, of shape (..., 2, channel, *frequencies).
        """
        *leading, last = (self._factors(index) for index in range(len(self.grid.shape)))

        def total(kernels: np.ndarray) -> Array:
            # A kernel is a product over the axes, so no array holds all kernels at all frequencies.
            terms = weights[..., kernels]
            for factors in leading:
                terms = terms[..., None, :] * jnp.asarray(factors[kernels].T, weights.dtype)
            return terms @ jnp.asarray(last[kernels], weights.dtype)

        # An even derivative is real in frequency, and an odd one is imaginary.
        is_odd = np.tile(self._orders.sum(axis=1) % 2 == 1, self.scales)
        parts = total(np.flatnonzero(~is_odd)), total(np.flatnonzero(is_odd))
        return jnp.stack(parts, weights.ndim - 2)

    def filtered(
        self,
        values: Float[Array, "channels *shape"],
        responses: Float[Array, "2 channels *frequencies"],
    ) -> Float[Array, "channels *shape"]:
        """Each channel of `values`, convolved with its own filter."""
        for index, period in enumerate(self._periods):
            values = _one_period(values, index + 1, period)
        values = convolved(values, responses)
        for index, points in enumerate(self.grid.shape):
            values = _first_points(values, index + 1, points)
        return values

    @property
    def _orders(self) -> np.ndarray:
        """The α, of shape (derivative, axis)."""
        every = itertools.product(range(self.order + 1), repeat=len(self.grid.shape))
        return np.array([orders for orders in every if sum(orders) <= self.order])

    @property
    def _periods(self) -> tuple[int, ...]:
        """The length of the FFT on each axis."""
        return tuple(
            axis.cells(points)
            if axis.periodic
            else next_fast_len(math.ceil((1 + _GAP) * points), real=True)
            for axis, points in self.grid.axes
        )

    def _factors(self, index: int) -> Floats:
        """Each kernel's factor k^α exp(−s²k²/2) for one axis, of shape (kernel, frequency)."""
        is_last = index == len(self.grid.shape) - 1
        cycles = (np.fft.rfftfreq if is_last else np.fft.fftfreq)(self._periods[index])
        wavenumbers = 2 * np.pi * cycles
        # On a short axis, a wider Gaussian would leave nothing of its derivatives.
        widest = max(_WIDEST * max(self.grid.shape), _NARROWEST)
        widths = np.append(0, np.geomspace(_NARROWEST, widest, self.scales - 1))
        widths = np.minimum(widths, _WIDEST * self._periods[index])
        gaussians = np.exp(-0.5 * np.outer(widths, wavenumbers) ** 2)
        orders = self._orders[:, index, None]
        # The highest frequency has no sign, so an odd derivative of it is zero.
        powers = np.where((orders % 2 == 1) & (np.abs(cycles) == 0.5), 0, wavenumbers**orders)
        factors = (gaussians[:, None] * powers).reshape(self.size, -1)
        peaks = np.abs(factors).max(axis=1, keepdims=True)
        return np.asarray(factors / np.where(peaks > 0, peaks, 1))


def _one_period(values: Array, axis: int, period: int) -> Array:
    """Without a last point that repeats the first, or with a smooth bridge back to the first."""
    gap = period - values.shape[axis]
    if gap <= 0:
        return jax.lax.slice_in_dim(values, 0, period, axis=axis)
    first, last = (jax.lax.index_in_dim(values, end, axis) for end in (0, -1))
    rise = np.sin(np.pi / 2 * np.arange(1, gap + 1) / (gap + 1)) ** 2
    rise = rise.reshape(-1, *[1] * (values.ndim - 1 - axis)).astype(values.dtype)
    return jnp.concatenate([values, last + rise * (first - last)], axis)


def _first_points(values: Array, axis: int, points: int) -> Array:
    """The inverse of `_one_period`."""
    if points > values.shape[axis]:
        return jnp.concatenate([values, jax.lax.index_in_dim(values, 0, axis)], axis)
    return jax.lax.slice_in_dim(values, 0, points, axis=axis)
