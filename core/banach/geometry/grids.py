"""Tensor-product grids on a box, evenly spaced or stretched.

Quadrature weights sum to one, so an integral is a mean and does not depend on units of length.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias, final

import jax
import numpy as np
from numpy.typing import NDArray

from banach.errors import BanachError
from banach.spaces.domains import Axis, Domain

Floats: TypeAlias = NDArray[np.floating[Any]]

#: The points on each axis of a grid. One number serves for all axes.
Shape: TypeAlias = int | tuple[int, ...]

MAX_POINTS = 2**26


def axis_fractions(axis: Axis, points: int) -> Floats:
    """The positions of `points` evenly spaced points, as fractions of the axis."""
    return (np.arange(points) + axis.offset) / axis.cells(points)


def axis_weights(axis: Axis, points: int) -> Floats:
    """Weights of evenly spaced points: the trapezoidal rule on `nodes`, and otherwise equal."""
    weights = np.full(points, 1 / axis.cells(points))
    if axis.placement == "nodes":
        weights[[0, -1]] /= 2
    return weights


def stretched_weights(axis: Axis, fractions: Floats) -> Floats:
    """The share of the axis that is nearer to each of the rising `fractions` than to another."""
    if axis.periodic:
        lower = (fractions[0] + fractions[-1] - 1) / 2
    else:
        lower = 0.0
    midpoints = (fractions[1:] + fractions[:-1]) / 2
    return np.diff(np.concatenate([[lower], midpoints, [lower + 1]]))


@final
@jax.tree_util.register_static
@dataclass(frozen=True)
class Grid:
    """A grid on a box. It is static under `jit`, so each grid compiles once.

    Attributes:
        domain: The box, whose axes say where evenly spaced points sit.
        shape: The number of points on each axis.
        stretched: For each axis, None if its points are evenly spaced, or else their rising
            positions as fractions of the axis. It is empty if no axis is stretched.
    """

    domain: Domain
    shape: tuple[int, ...]
    stretched: tuple[tuple[float, ...] | None, ...] = ()

    def __post_init__(self) -> None:
        if len(self.shape) != self.domain.dimension or min(self.shape, default=2) < 2:
            raise BanachError(
                f"expected 2 or more points on each of the axes {', '.join(self.domain.names)}, "
                f"found a grid of {self}"
            )
        if self.size > MAX_POINTS:
            raise BanachError(f"a grid of {self} is past the limit of {MAX_POINTS:,} points")
        if not any(self.stretched):
            object.__setattr__(self, "stretched", ())  # so that equal grids compare equal

    @classmethod
    def of(cls, domain: Domain, resolution: Shape) -> "Grid":
        """An evenly spaced grid with the given points on each axis. One number serves for all."""
        shape = (resolution,) if isinstance(resolution, int) else tuple(resolution)
        return cls(domain, shape * domain.dimension if len(shape) == 1 else shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def axes(self) -> tuple[tuple[Axis, int], ...]:
        """Each axis with its number of points."""
        return tuple(zip(self.domain.axes, self.shape, strict=True))

    @property
    def is_fixed(self) -> bool:
        """Whether the positions are known when a program is compiled, as a grid's always are."""
        return True

    @property
    def per_sample(self) -> bool:
        """Whether each sample has points of its own, which on a grid it never has."""
        return False

    def select(self, samples: Any) -> "Grid":
        """The mesh of some of the samples."""
        return self

    def is_stretched(self, index: int) -> bool:
        return bool(self.stretched and self.stretched[index])

    def fractions_along(self, index: int) -> Floats:
        """Positions on one axis, from 0 to 1, of shape (shape[index],)."""
        if self.is_stretched(index):
            return np.array(self.stretched[index])
        return axis_fractions(*self.axes[index])

    def coordinates_along(self, index: int) -> Floats:
        """Physical positions on one axis, of shape (shape[index],)."""
        axis = self.domain.axes[index]
        return axis.lower + axis.length * self.fractions_along(index)

    def weights_along(self, index: int) -> Floats:
        """Quadrature weights on one axis, of shape (shape[index],)."""
        if self.is_stretched(index):
            return stretched_weights(self.domain.axes[index], self.fractions_along(index))
        return axis_weights(*self.axes[index])

    @property
    def fractions(self) -> Floats:
        """Positions within the box, from 0 to 1, of shape (dimension, *shape)."""
        lines = map(self.fractions_along, range(len(self.shape)))
        return np.array(np.meshgrid(*lines, indexing="ij"))

    @property
    def coordinates(self) -> Floats:
        """Physical positions, of shape (dimension, *shape)."""
        lines = map(self.coordinates_along, range(len(self.shape)))
        return np.array(np.meshgrid(*lines, indexing="ij"))

    @property
    def weights(self) -> Floats:
        """Quadrature weights, of the grid's shape."""
        lines = map(self.weights_along, range(len(self.shape)))
        return reduce(np.multiply.outer, lines, np.ones(()))

    def scaled(self, factor: float) -> "Grid":
        """A grid with `factor` times the cells, so that a half or a double nests with this one."""
        shape = []
        stretched: list[tuple[float, ...] | None] = []
        for index, (axis, points) in enumerate(self.axes):
            cells = axis.cells(points)
            shape.append(points - cells + max(round(factor * cells), 2))
            if self.is_stretched(index):
                places = np.linspace(0, points - 1, shape[-1])
                fractions = np.interp(places, np.arange(points), self.fractions_along(index))
                stretched.append(tuple(fractions.tolist()))
            else:
                stretched.append(None)
        return Grid(self.domain, tuple(shape), tuple(stretched))

    def __str__(self) -> str:
        return "x".join(map(str, self.shape)) or "scalars"
