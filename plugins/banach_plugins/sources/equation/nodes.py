"""The solver's own nodes along one axis, with spectral differentiation and interpolation."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from banach.geometry import Floats
from banach.spaces import Axis

#: The error that the spreading of Chebyshev nodes may add.
_MAPPING_ERROR = 1e-8


@final
@dataclass(frozen=True)
class Nodes:
    """Fourier nodes on a periodic axis, and Chebyshev nodes on a bounded one.

    Chebyshev nodes ξ crowd at the ends, which forces short time steps. They are spread by the map
    arcsin(αξ) / arcsin(α) of Kosloff and Tal-Ezer.

    Attributes:
        axis: The interval.
        count: The number of nodes. It is odd, so that a Fourier series has no lone highest mode.
    """

    axis: Axis
    count: int

    @cached_property
    def positions(self) -> Floats:
        if self.axis.periodic:
            fractions = np.arange(self.count) / self.count
        else:
            fractions = (1 + np.arcsin(self._alpha * self._chebyshev) / np.arcsin(self._alpha)) / 2
        return np.asarray(self.axis.lower + self.axis.length * fractions)

    @cached_property
    def derivative(self) -> Floats:
        """The matrix that gives the slopes at the nodes from the values there."""
        if self.axis.periodic:
            apart = np.subtract.outer(np.arange(self.count), np.arange(self.count))
            sines = np.sin(np.pi * apart / self.count) + np.eye(self.count)
            matrix = np.pi * (-1.0) ** apart / sines
        else:
            nodes, weights, alpha = self._chebyshev, self._barycentric_weights, self._alpha
            gaps = np.subtract.outer(nodes, nodes) + np.eye(self.count)
            stretch = alpha / (2 * np.arcsin(alpha) * np.sqrt(1 - (alpha * nodes) ** 2))
            matrix = weights / (weights * stretch)[:, None] / gaps
        # The diagonal follows from a constant's having no slope.
        np.fill_diagonal(matrix, 0)
        np.fill_diagonal(matrix, -matrix.sum(axis=1))
        return np.asarray(matrix / self.axis.length)

    def interpolation(self, positions: Floats) -> Floats:
        """The matrix that gives the values at `positions` from those at the nodes."""
        fractions = (positions - self.axis.lower) / self.axis.length
        if self.axis.periodic:
            gaps = np.sin(np.pi * np.subtract.outer(fractions, np.arange(self.count) / self.count))
        else:
            unmapped = np.sin((2 * fractions - 1) * np.arcsin(self._alpha)) / self._alpha
            gaps = np.subtract.outer(unmapped, self._chebyshev)
        # At a node itself, its term outweighs all the others.
        terms = self._barycentric_weights / np.where(gaps == 0, 1e-100, gaps)
        return np.asarray(terms / terms.sum(axis=1, keepdims=True))

    @property
    def _alpha(self) -> float:
        return float(1 / np.cosh(np.log(_MAPPING_ERROR) / (self.count - 1)))

    @property
    def _chebyshev(self) -> Floats:
        return -np.cos(np.linspace(0, np.pi, self.count))

    @property
    def _barycentric_weights(self) -> Floats:
        weights = (-1.0) ** np.arange(self.count)
        if not self.axis.periodic:
            weights[[0, -1]] /= 2
        return np.asarray(weights)
