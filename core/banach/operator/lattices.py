"""A query, together with its projections on some planes of the box, such as its faces."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.geometry.grids import Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh

#: Positions on an axis that are closer than this share of its length are the same.
_SAME = 1e-9


class Lattice(ABC):
    """Points in an array that has an axis for each of the box's, and holds the query's points.

    Fixing an index on one axis moves every point to one plane across that axis.

    Attributes:
        mesh: All the points, in the form that a decoder takes.
        shape: The array's shape. It may have further axes after those of the box.
        planes: For each axis, the index of each plane that was asked for.
        fractions: For each axis, the positions from 0 to 1. They broadcast to `shape`.
    """

    mesh: Mesh
    shape: tuple[int, ...]
    planes: list[dict[float, int]]
    fractions: list[Any]

    @abstractmethod
    def at_query(self, values: Array) -> Array:
        """From values of the lattice's shape, those at the query's points, in its shape."""

    def on_plane(self, values: Array, index: int, fraction: float) -> Array:
        """The values on one plane across an axis, which keeps the size one."""
        place = self.planes[index][fraction]
        whole = jnp.broadcast_to(values, self.shape)
        return whole[(slice(None),) * index + (slice(place, place + 1),)]


def lattice_of(query: Mesh, planes: Sequence[Sequence[float]]) -> Lattice:
    """The lattice of a query, with `planes` at some fractions of each axis."""
    return _OfGrid(query, planes) if isinstance(query, Grid) else _OfPoints(query, planes)


@final
class _OfGrid(Lattice):
    """The grid, with a line for each plane that it lacks. A grid of nodes lacks no face."""

    def __init__(self, query: Grid, planes: Sequence[Sequence[float]]) -> None:
        self.planes, self.fractions, self._own = [], [], []
        stretched = list(query.stretched or [None] * len(planes))
        for index, wanted in enumerate(planes):
            own = query.fractions_along(index)
            missing = [each for each in wanted if np.abs(own - each).min() > _SAME]
            line = np.sort(np.concatenate([own, missing]))
            if missing:
                stretched[index] = tuple(line.tolist())
            self._own.append(np.searchsorted(line, own))
            self.planes.append({each: int(np.abs(line - each).argmin()) for each in wanted})
            self.fractions.append(line.reshape(-1, *[1] * (len(planes) - index - 1)))
        self.shape = tuple(len(line) for line in self.fractions)
        self.mesh = Grid(query.domain, self.shape, tuple(stretched))

    def at_query(self, values: Array) -> Array:
        for index, own in enumerate(self._own):
            if len(own) < self.shape[index]:
                values = jnp.take(values, own, axis=index)
        return values


@final
class _OfPoints(Lattice):
    """Copies of the points. On each axis, index 0 leaves them as they are."""

    def __init__(self, query: PointSet, planes: Sequence[Sequence[float]]) -> None:
        library: Any = np if query.is_fixed else jnp
        self.shape = (*(1 + len(wanted) for wanted in planes), query.size)
        self.planes = [{each: 1 + at for at, each in enumerate(wanted)} for wanted in planes]
        self.fractions, coordinates = [], []
        for index, (axis, wanted) in enumerate(zip(query.domain.axes, planes, strict=True)):
            own = query.fractions[index]
            line = library.stack([own, *(library.full_like(own, each) for each in wanted)])
            line = line.reshape(len(line), *[1] * (len(planes) - index - 1), -1)
            self.fractions.append(line)
            coordinates.append(library.broadcast_to(axis.lower + axis.length * line, self.shape))
        copies = math.prod(self.shape[:-1])
        self.mesh = PointSet(
            query.domain,
            library.stack(coordinates).reshape(len(planes), -1),
            library.tile(query.weights, copies) / copies,
            query.is_fixed,
        )

    def at_query(self, values: Array) -> Array:
        return values[(0,) * len(self.planes)]
