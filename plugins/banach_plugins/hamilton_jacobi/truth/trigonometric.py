"""Trigonometric polynomials on the unit box."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from banach.geometry import Floats

#: The numbers that one chunk of points may work on.
_WORKING_SET = 2**20


@final
@dataclass(frozen=True)
class Trigonometric:
    """The real function Σ cₖ exp(2πi k·s), where s is a point as fractions of the box.

    Attributes:
        coefficients: The cₖ, for the wavenumbers −K … K in order on each axis.
    """

    coefficients: NDArray[np.complex128]

    @classmethod
    def through(cls, values: Floats, first: Sequence[float]) -> Self:
        """The interpolant of evenly spaced samples over one period, which start at `first`."""
        mean = values.mean()
        coefficients = np.fft.fftn(values - mean, norm="forward")
        coefficients[(0,) * values.ndim] = mean
        for axis, (count, start) in enumerate(zip(values.shape, first, strict=True)):
            k = np.arange(-(count // 2), count // 2 + 1)
            factors = np.exp(-2j * np.pi * k * start) / np.where(2 * np.abs(k) == count, 2, 1)
            lines = np.moveaxis(coefficients, axis, -1)[..., k] * factors
            coefficients = np.moveaxis(lines, -1, axis)
        return cls(coefficients)

    @property
    def degree(self) -> int:
        """The highest wavenumber on any axis."""
        return int(max(self.coefficients.shape) // 2)

    def wavenumbers(self, axis: int) -> NDArray[Any]:
        """Those of one axis, shaped to broadcast against the coefficients."""
        size = self.coefficients.shape[axis]
        others = tuple(each for each in range(self.coefficients.ndim) if each != axis)
        return np.expand_dims(np.arange(size) - size // 2, others)

    def trimmed(self, tolerance: float) -> "Trigonometric":
        """The same, less the outer wavenumbers whose coefficients are all below `tolerance`."""
        kept = []
        for axis, size in enumerate(self.coefficients.shape):
            needed = np.where(np.abs(self.coefficients) > tolerance, self.wavenumbers(axis), 0)
            highest = np.abs(needed).max()
            kept.append(slice(size // 2 - highest, size // 2 + highest + 1))
        return Trigonometric(self.coefficients[tuple(kept)])

    def derivative(self, axis: int) -> "Trigonometric":
        """The derivative with respect to one fraction of the box."""
        return Trigonometric(2j * np.pi * self.wavenumbers(axis) * self.coefficients)

    def on_lines(self, lines: Sequence[Floats]) -> Floats:
        """The values on the tensor-product grid with these points on each axis."""
        values: NDArray[Any] = self.coefficients
        for axis, line in enumerate(lines):
            chunks = np.array_split(line, 1 + len(line) * len(values) // _WORKING_SET)
            parts = [np.tensordot(values, self._waves(axis, chunk), (0, 1)) for chunk in chunks]
            values = np.concatenate(parts, axis=-1)
        return values.real

    def at(self, points: Floats) -> Floats:
        """The values at points of shape (dimension, count)."""
        cost = self.coefficients.size // len(self.coefficients) + len(self.coefficients)
        parts = []
        for chunk in np.array_split(points, 1 + points.shape[1] * cost // _WORKING_SET, axis=1):
            values = np.tensordot(self._waves(0, chunk[0]), self.coefficients, 1)
            for axis in range(1, len(points)):
                values = np.einsum("nk...,nk->n...", values, self._waves(axis, chunk[axis]))
            parts.append(values.real)
        return np.concatenate(parts)

    def _waves(self, axis: int, places: Floats) -> NDArray[Any]:
        """exp(2πi k s), of shape (place, wavenumber)."""
        return np.exp(2j * np.pi * np.outer(places, self.wavenumbers(axis).ravel()))
