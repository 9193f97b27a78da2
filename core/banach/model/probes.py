"""The values of a set of functions at a few fixed places, which any mesh may have or lack."""

import math
from dataclasses import dataclass
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh

_PLACES = 16
_MOST_CHANNELS = 32
#: A point stands for a place if it is this near, as a share of the spacing there.
_REACH = 0.25


@final
@dataclass(frozen=True, eq=False)
class Probes:
    """Some functions' values at a few places.

    Attributes:
        places: Fractions of the box, of shape (dimension, place).
        reach: How near to each place another mesh needs a point, of shape (place,).
        values: Of shape (sample, channel, place). Of many channels, only some are kept.
    """

    places: Floats
    reach: Floats
    values: Floats

    @classmethod
    def of(cls, functions: Functions, dtype: str) -> Self:
        """Choose places on the mesh of `functions`, and keep their values there as `dtype`."""
        places, reach = _choose_places(functions.mesh)
        return cls(places, reach, _values_at(functions, places).astype(dtype))

    def read(self, functions: Functions) -> Floats:
        """Other functions' values at their points nearest to the places, shaped as `values`."""
        return _values_at(functions, self.places)

    def found_on(self, mesh: Mesh) -> NDArray[np.bool_]:
        """For each place, whether `mesh` has a point there."""
        if mesh.per_sample:
            return np.ones(len(self.reach), bool)
        return np.asarray(_nearest(mesh, self.places)[1] <= self.reach)


def _choose_places(mesh: Mesh) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    if not mesh.domain.axes:
        return np.empty((0, 1)), np.full(1, np.inf)
    if mesh.per_sample:
        return rng.uniform(size=(mesh.domain.dimension, _PLACES)), np.full(_PLACES, np.inf)
    if isinstance(mesh, PointSet):
        fractions = np.asarray(mesh.fractions, float)
        places = fractions[:, rng.permutation(mesh.size)[:_PLACES]]
        spacings = []
        for place in places.T:
            distances = np.linalg.norm(fractions - place[:, None], axis=0)
            spacings.append(distances[distances > 0].min(initial=1))
        return places, _REACH * np.array(spacings)

    count = min(_PLACES, mesh.size)
    lines, gaps = [], []
    for index in range(len(mesh.shape)):
        fractions = mesh.fractions_along(index)
        chosen = rng.permutation(np.resize(_most_nested(mesh, index, rng)[:count], count))
        lines.append(fractions[chosen])
        gaps.append(np.gradient(fractions)[chosen])
    return np.array(lines), _REACH * np.min(gaps, axis=0)


def _most_nested(grid: Grid, index: int, rng: np.random.Generator) -> NDArray[Any]:
    """An axis's point numbers, with those first that the most coarser grids share."""
    axis, points = grid.axes[index]
    cells = axis.cells(points)
    shared = np.zeros(points)
    for stride in np.flatnonzero(cells % np.arange(1, cells // 2 + 1) == 0) + 1:
        first = axis.offset * (stride - 1)
        if first == math.floor(first):
            shared[int(first) :: stride] += 1
    return np.argsort(-shared + rng.uniform(size=points))


def _nearest(mesh: Mesh, places: Floats) -> tuple[NDArray[Any], Floats]:
    """The flat index of a fixed mesh's nearest point to each place, and its distance."""
    if isinstance(mesh, Grid):
        indices, squares = np.zeros(places.shape[1], int), np.zeros(places.shape[1])
        for index, line in enumerate(places):
            gaps = abs(mesh.fractions_along(index) - line[:, None])
            indices = indices * mesh.shape[index] + gaps.argmin(axis=1)
            squares += gaps.min(axis=1) ** 2
        return indices, np.sqrt(squares)
    fractions = mesh.fractions
    squares = np.array([np.sum((fractions - place[:, None]) ** 2, axis=0) for place in places.T])
    return squares.argmin(axis=1), np.sqrt(squares.min(axis=1))


def _values_at(functions: Functions, places: Floats) -> Floats:
    stride = math.ceil(functions.values.shape[1] / _MOST_CHANNELS)
    shared = None if functions.mesh.per_sample else _nearest(functions.mesh, places)[0]
    found = []
    for chunk in functions.chunks():
        values = chunk.values[:, ::stride]
        values = values.reshape(*values.shape[:2], chunk.mesh.size)
        if shared is not None:
            found.append(values[..., shared])
            continue
        assert isinstance(chunk.mesh, PointSet)
        for sample, mask in enumerate(chunk.mesh.mask):
            nearest = _nearest(chunk.mesh.of_sample(sample), places)[0]
            found.append(values[[sample]][..., np.flatnonzero(mask)[nearest]])
    return np.concatenate(found)
