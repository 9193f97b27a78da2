"""Reads the shapes that scattered values sit on, with their quadrature weights and features."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from banach.errors import BanachError, under_key
from banach.geometry.boundaries import boundary_of, check_folds, outlined
from banach.geometry.cells import CellMesh, Location
from banach.geometry.crowding import neighbour_moments
from banach.geometry.features import shape_features
from banach.geometry.grids import Floats
from banach.geometry.point_sets import PointSet
from banach.geometry.quadrature import density_weights
from banach.io.cases import Indices
from banach.io.meshes import in_domain, mesh_in
from banach.io.opening import LabelledArray
from banach.io.points import LabelledPoints, read_coordinates
from banach.io.screening import check_points
from banach.spaces.features import NEIGHBOUR_WIDTHS, feature_parts
from banach.spaces.types import Field

#: A shape is in other units if it is this many times the median training shape, or as small.
_UNLIKE_OTHERS = 20
#: The same for a new shape, against the largest and the smallest training shape.
_UNLIKE_TRAINING = 2.4


@final
@dataclass(frozen=True)
class Shape:
    """One case's points.

    Attributes:
        positions: Where its values sit, of shape (point, dimension). Padding is NaN.
        mesh: Its cells, if it has any.
        weights: The user's own quadrature weights, if any.
        origin: What a message calls it.
        file: The file that holds this shape alone, if one does.
        stored: Each point's place in the stored arrays, which the cells and weights count in.
    """

    positions: Floats
    mesh: CellMesh | None = None
    weights: Floats | None = None
    origin: str = ""
    file: Path | None = None
    stored: Indices | None = None

    @property
    def present(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.positions).any(axis=1))

    @property
    def size(self) -> float:
        """The diagonal of the box round it."""
        return float(np.linalg.norm(np.ptp(self.positions[self.present], axis=0)))


@final
@dataclass(frozen=True)
class Shapes:
    """The points of a set of functions.

    Attributes:
        each: One shape for each sample, or one that `is_shared` by all.
        is_shared: Whether the data give no shape for each sample.
        is_equal: Whether all points count the same.
        cases: The name of each, if they have names.
        units: The units that each axis declared.
        structure: The shape of a curvilinear grid.
    """

    each: Sequence[Shape]
    is_shared: bool
    is_equal: bool = False
    cases: list[str] | None = None
    units: dict[str, str] = field(default_factory=dict)
    structure: tuple[int, ...] | None = None

    def reordered(self, order: Indices) -> Self:
        cases = None if self.cases is None else [self.cases[index] for index in order]
        return replace(self, each=[self.each[index] for index in order], cases=cases)

    @property
    def size(self) -> int:
        """The most points that any shape has."""
        return max(len(shape.positions) for shape in self.each)

    def point_set(self, space: Field) -> PointSet:
        """All shapes, padded to one size. If they are all the same, it is one fixed point set."""
        first = self.each[0]
        all_same = (
            len(self.each) > 1
            and not space.by_position
            and all(_is_same(first, each) for each in self.each)
        )
        shapes = [first] if all_same else self.each
        corner = [[axis.lower] for axis in space.domain.axes]
        coordinates = np.full((len(shapes), space.domain.dimension, self.size), corner, float)
        weights = np.zeros((len(shapes), self.size))
        for index, shape in enumerate(shapes):
            (kept,) = np.nonzero(shape.present)
            coordinates[index][:, kept] = shape.positions[kept].T
            if self.is_equal:
                weights[index, kept] = 1
            elif shape.weights is not None:
                weights[index, kept] = shape.weights[kept]
            else:
                weights[index, kept] = density_weights(space.domain, shape.positions[kept].T)
        weights /= weights.sum(axis=1, keepdims=True)
        # A node that no cell uses has no weight, and is passed over as padding is.
        if (self.is_shared or all_same) and weights.all():
            return PointSet(space.domain, coordinates[0], weights[0], is_fixed=True)
        return PointSet(space.domain, coordinates, weights)

    def features(self, space: Field) -> Floats:
        """The space's features, of shape (shape, channel, point). They are zero at padding."""
        values = np.zeros((len(self.each), len(space.feature_names), self.size))
        for index, shape in enumerate(self.each):
            (kept,) = np.nonzero(shape.present)
            if index and _is_same(shape, self.each[0]) and not space.tags:
                values[index] = values[0]
                continue
            with _naming(shape):
                values[index][:, kept] = features_of(space, shape.positions[kept], shape.mesh)
        return values


def features_of(space: Field, positions: Floats, mesh: CellMesh | None = None) -> Floats:
    """The channels that a space computes from a shape, of shape (channel, point).

    Args:
        space: The input space.
        positions: Where the values sit, of shape (point, dimension).
        mesh: The shape's cells. Without them, its boundary is estimated from the positions.
    """
    if space.features == ("shape",):
        return np.ones((1, len(positions)))
    if mesh is None and space.tags:
        message = f"bare points have no boundary {space.tags[0]!r}"
        raise BanachError(message, hint="give a mesh file whose boundaries are named")
    of_boundary = [feature for feature in space.features if feature != "neighbours"]
    channels: Floats = np.zeros((0, len(positions)))
    if of_boundary or space.tags:
        channels = shape_features(mesh or outlined(positions), positions, of_boundary, space.tags)
    if "neighbours" in space.features:
        side = max(axis.length for axis in space.domain.axes)
        moments = [neighbour_moments(positions, side * each) for each in NEIGHBOUR_WIDTHS.values()]
        earlier = space.features[: space.features.index("neighbours")]
        place = sum(len(part.channels) for part in feature_parts(earlier, space.domain.names))
        channels = np.concatenate([channels[:place], *moments, channels[place:]])
    return channels


def read_shapes(
    points: LabelledPoints,
    space: Field,
    location: Location = "point",
    names: Sequence[str] | None = None,
) -> Shapes:
    """Read and check meshes or bare points.

    Args:
        points: Where they are stored.
        space: The space whose domain must hold them.
        location: Whether values sit at a mesh's nodes, or at its cells' centres.
        names: The names of the points, in the order wanted.
    """
    pieces = points.arrays[0].pieces
    if mesh_in(pieces[0]):
        shapes = _of_mesh_files(points.arrays[0], space)
    else:
        shapes = _of_arrays(points, space, names)
    weights: Sequence[Floats | None] = [None] * len(shapes.each)
    if isinstance(points.weights, LabelledArray):
        with under_key("weights"):
            weights = _by_sample(points.weights, len(shapes.each), rank=1)
    checked = []
    for shape, own in zip(shapes.each, weights, strict=True):
        with _naming(shape):
            checked.append(_checked(shape, own, location))
    if space.feature_names or checked[0].mesh:
        _check_sizes(checked, space)
    for shape in checked:
        with _naming(shape):
            check_points(shape.positions.T[None], space.domain, padded=not shapes.is_shared)
    return replace(shapes, each=checked, is_equal=points.weights == "equal")


def _of_mesh_files(array: LabelledArray, space: Field) -> Shapes:
    shapes = []
    for piece in array.pieces:
        mesh, shape = mesh_in(piece), Shape(np.empty(0), origin=str(piece), file=piece.file)
        with _naming(shape):
            if mesh is None:
                raise BanachError("expected a mesh, as the first file has")
            mesh = in_domain(mesh, space.domain)
        shapes.append(replace(shape, positions=mesh.points, mesh=mesh))
    cases = [piece.case for piece in array.pieces if piece.case is not None]
    is_shared = len(shapes) == 1 and not cases
    return Shapes(shapes, is_shared, cases=cases if cases and not space.by_position else None)


def _of_arrays(points: LabelledPoints, space: Field, names: Sequence[str] | None) -> Shapes:
    read = read_coordinates(points, space, names)
    count, pieces = len(read.values), points.arrays[0].pieces
    cells: Sequence[Floats | None] = [None] * count
    if points.cells is not None:
        with under_key("cells"):
            cells = _by_sample(points.cells, count, rank=2)
    structure = read.structure
    shapes = []
    for index, (positions, own) in enumerate(zip(read.values.mT, cells, strict=True)):
        origin = "" if read.is_shared else f"sample {index}"
        if len(pieces) == count > 1:
            origin = str(pieces[index])
        shape = Shape(positions, origin=origin, stored=read.stored[index])
        with _naming(shape):
            if own is not None:
                shape = replace(shape, mesh=_with_cells(positions, own, read.stored[index]))
            elif structure is not None:
                shape = replace(shape, mesh=CellMesh.structured(positions, structure))
        shapes.append(shape)
    return Shapes(shapes, read.is_shared, cases=read.cases, units=read.units, structure=structure)


def _with_cells(positions: Floats, cells: Floats, stored: Indices) -> CellMesh:
    """Cells may be padded with NaN or -1, and may count their nodes from 1, as MATLAB does."""
    positions = positions[: np.flatnonzero(~np.isnan(positions).any(axis=1))[-1] + 1]
    if len(cells) < cells.shape[1] and len(cells) <= 4:
        cells = cells.T
    nodes = cells[(cells >= 0).all(axis=1)].astype(int)
    nodes = nodes - 1 if nodes.max() == len(positions) else nodes
    if nodes.max() < len(stored):  # `check` refuses any other
        nodes = np.argsort(stored)[nodes]
    return CellMesh.of_array(positions, nodes)


def _by_sample(array: LabelledArray, count: int, rank: int) -> list[Floats]:
    """An array of `rank` axes for each sample, from one that all share or from one for each."""
    found: list[Floats] = []
    for piece in array.pieces:
        values = np.asarray(piece.content, float).squeeze()
        found += list(values) if values.ndim > rank else [values]
    if len(found) not in (1, count) or any(np.ndim(each) != rank for each in found):
        shape = array.pieces[0].content.shape
        raise BanachError(
            f"expected one for all samples or for each of {count}, found the shape {shape}"
        )
    return found * (count // len(found))


def _checked(shape: Shape, weights: Floats | None, location: Location) -> Shape:
    """The shape with its weights, once its cells are known to be sound."""
    if not shape.present.any():
        raise BanachError("all its points are NaN", hint="remove or repair the sample")
    if shape.mesh is not None:
        shape.mesh.check()
        if shape.mesh.is_numbered_either_way:
            check_folds(shape.mesh, boundary_of(shape.mesh))
        positions = shape.mesh.positions(location)
        shape = replace(shape, positions=positions, weights=shape.mesh.weights(location))
    if weights is None:
        return shape
    if location == "point" and shape.stored is not None and len(weights) > shape.stored.max():
        weights = weights[shape.stored]
    count = np.flatnonzero(shape.present)[-1] + 1
    if len(weights) < count or not (weights[:count][shape.present[:count]] > 0).all():
        raise BanachError(
            f"expected a positive weight for each of {count} points", key=("weights",)
        )
    return replace(shape, weights=weights)


def _check_sizes(shapes: Sequence[Shape], space: Field) -> None:
    median = float(np.median([shape.size for shape in shapes]))
    usual, factor = (median, median), float(_UNLIKE_OTHERS)
    if space.labels and space.labels.sizes:
        usual, factor = space.labels.sizes, _UNLIKE_TRAINING
    for shape in shapes:
        if not usual[0] / factor <= shape.size <= usual[1] * factor:
            known = " to ".join(dict.fromkeys(f"{size:.3g}" for size in usual))
            with _naming(shape):
                raise BanachError(
                    f"the shape measures {shape.size:.3g} across and the training shapes {known}, "
                    "so it seems to be in other units",
                    hint="give every mesh in the same units of length",
                )


def _is_same(first: Shape, second: Shape) -> bool:
    return np.array_equal(first.positions, second.positions) and np.array_equal(
        np.asarray(first.weights), np.asarray(second.weights)
    )


@contextmanager
def _naming(shape: Shape) -> Iterator[None]:
    try:
        yield
    except BanachError as error:
        if shape.origin:
            error.message = f"{shape.origin}: {error.message}"
        raise
