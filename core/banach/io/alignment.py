"""Aligns labelled data with a space. Every command reads a user's data through `align`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from banach.components.arrays import StoredArray, StoredPoints
from banach.data.functions import Functions
from banach.errors import BanachError, under_key
from banach.geometry.cells import Location
from banach.geometry.grids import Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.io.arranging import Arranged, arrange, check_same_grid
from banach.io.cases import Indices, matching
from banach.io.channels import match_channels
from banach.io.coordinates import Placement
from banach.io.meshes import location_of, on_points
from banach.io.opening import LabelledArray
from banach.io.points import LabelledPoints
from banach.io.ragged import without_padding
from banach.io.screening import check_fill_values, check_values
from banach.io.shapes import Shape, Shapes, read_shapes
from banach.io.shared_points import check_same_headers, check_same_points
from banach.io.values import joined_values
from banach.spaces.labels import ArrayLabels, ChannelLabels, Labels
from banach.spaces.layouts import spatial_axes
from banach.spaces.types import Field


@final
@dataclass(frozen=True)
class Aligned:
    """A user's data as functions in a space.

    Attributes:
        functions: The functions, with their case names and labels. Those of a trajectory follow
            one another.
        counts: The sizes of the leading axes that count them.
        arrays: How each array was stored.
        placements: For each axis of a grid, where its stored entries sat.
        shapes: For scattered values, their meshes or points.
        lengths: For trajectories, each one's number of frames. `counts` has the greatest.
    """

    functions: Functions
    counts: tuple[int, ...]
    arrays: Sequence[Arranged]
    placements: dict[str, Placement]
    shapes: Shapes | None = None
    lengths: Indices | None = None

    @property
    def has_samples(self) -> bool:
        """Whether the data have an axis of samples, or are one sample with none."""
        if self.shapes and not self.shapes.is_shared:
            return True
        return any("sample" in a.labels.axes or len(a.selections) > 1 for a in self.arrays)


def read_functions(
    arrays: Sequence[StoredArray],
    space: Field,
    *,
    leading: Sequence[str] = ("sample",),
    stream: bool | None = None,
    by_name: bool = True,
    shape: StoredPoints | None = None,
    location: Location | None = None,
) -> Aligned:
    """Open the arrays that a spec names, and `align` them with a space.

    They sit on their own `points` or mesh if they have any, and otherwise on `shape`.
    """
    opened, stated = [], []
    for index, array in enumerate(arrays):
        with under_key(*_key_of(index, arrays)):
            opened.append(LabelledArray.stored(array))
            if array.points:
                with under_key("points"):
                    stated.append(LabelledPoints.stored(array.points))
                    check_same_points(stated, space)
    points = stated[0] if stated else None
    if points is None and shape is not None:
        points = LabelledPoints.stored(shape)
    return align(
        opened, space, points, leading=leading, stream=stream, by_name=by_name, location=location
    )


def align(
    arrays: Sequence[LabelledArray],
    space: Field,
    points: LabelledPoints | PointSet | None = None,
    *,
    leading: Sequence[str] = ("sample",),
    stream: bool | None = None,
    by_name: bool = True,
    is_new: bool = False,
    location: Location | None = None,
) -> Aligned:
    """Match the axes, channels, cases and units of some arrays with a space, and check the values.

    Labels decide wherever there are any: the arrays' own, and the training data's in
    `space.labels`. Only what has no label is read by position.

    Args:
        arrays: The arrays, whose channels are joined. Scalar parameters become constant channels.
        space: The space of the functions.
        points: Where scattered values sit. By default, at the coordinates that they carry.
        leading: The axes that count functions: `sample` and, for trajectories, `time`.
        stream: Whether to leave the values on disk. By default, large sets are left.
        by_name: Whether the arrays' cases are joined by name. Otherwise, by their order.
        is_new: Whether they are inputs to predict from. An unlabelled array may then lack the
            sample axis, and a table may have rows for further shapes.
        location: Whether values on a mesh sit at its nodes or at its cells' centres. By default,
            as in training, or else where the arrays are.

    Returns:
        Functions with values of shape (sample, channel, *mesh.shape), in the first array's order
        of cases or, if the space has features, in the shapes'.
    """
    given = space.without_features()
    location = space.labels.location if space.labels else location or location_of(arrays)
    if space.layout == "points":
        arrays = [on_points(array, location) for array in arrays]
    # Beside a shape, even a single array may be a list of parameters.
    is_alone = len(arrays) == 1 and (points is None or may_be_field(arrays[0], space))
    arranged = []
    for index, (array, known) in enumerate(with_known_labels(arrays, given)):
        with under_key(*_key_of(index, arrays)):
            arranged.append(
                arrange(array, given, leading, known, is_alone=is_alone, may_be_one_sample=is_new)
            )
    fields = [each for each in arranged if set(spatial_axes(space)) <= set(each.labels.axes)]
    for field in fields[1:]:
        check_same_grid(field.first, fields[0].first)
        check_same_headers(field.first, fields[0].first)

    shapes = None
    if space.layout == "points":
        shapes = _shapes(arrays, fields, points, space, location)
    cases, rows, shapes = _joined_cases(
        arranged, shapes, by_name, not fields or bool(space.feature_names), is_new
    )
    counts, shape = _common_shape(arranged, rows, fields, shapes, len(leading))
    order, channels = match_channels(arranged, given)
    features = shapes.features(space) if shapes and space.feature_names else None

    placements = fields[0].first.placements if fields else {}
    functions = Functions(
        joined_values(
            [each.joined for each in arranged], rows, order, features, counts, shape, stream
        ),
        _mesh(space, shape, placements, points, shapes, counts),
        masked=space.masked,
        cases=None if cases is None else np.repeat(cases, math.prod(counts[1:])),
        cells=_cells(shapes, counts),
        labels=_labels(space, arranged, channels, placements, shapes, location),
    )
    lengths = None
    if "time" in leading:
        functions, lengths = without_padding(functions, arranged, rows, counts)
    check_values(functions, lengths)
    undeclared = [i for i, each in enumerate(channels) if arrays[each.array].missing is None]
    check_fill_values(functions, undeclared)
    return Aligned(functions, counts, arranged, placements, shapes, lengths)


def may_be_field(array: LabelledArray, space: Field) -> bool:
    """False for a table beside a shape whose columns are the space's channels."""
    content = array.pieces[0].content
    if not isinstance(content, pd.DataFrame):
        return True
    is_named = bool(array.columns) or bool(set(content.columns) & set(space.channel_names))
    return not (space.feature_names or is_named or content.shape[1] <= space.given_channels)


def _shapes(
    arrays: Sequence[LabelledArray],
    fields: Sequence[Arranged],
    points: LabelledPoints | PointSet | None,
    space: Field,
    location: Location,
) -> Shapes:
    if isinstance(points, PointSet):
        return Shapes([Shape(points.coordinates.T, weights=points.weights)], is_shared=True)
    if points is None:
        carried = (LabelledPoints.attached_to(array, space.domain) for array in arrays)
        attached = list(filter(None, carried))
        with under_key("points"):
            check_same_points(attached, space)
        points = attached[0] if attached else None
    if points is None:
        raise BanachError(
            "expected the coordinates of the scattered values",
            hint="give them as `points` in a spec, or with --input-points",
        )
    names = fields[0].labels.headers.get("point") if fields else None
    with under_key("points"):
        return read_shapes(points, space, location, names)


def _key_of(index: int, arrays: Sequence[Any]) -> tuple[int, ...]:
    return (index,) if len(arrays) > 1 else ()


def with_known_labels(
    arrays: Sequence[LabelledArray], space: Field
) -> list[tuple[LabelledArray, ArrayLabels | None]]:
    """Each array with the training array that it stands for: by name, or else by place."""
    trained = space.labels.arrays if space.labels and not space.by_position else ()
    by_name = {each.name: each for each in trained}
    if trained and len(by_name) == len(trained) and all(array.name in by_name for array in arrays):
        return [(array, by_name[array.name]) for array in arrays]
    if len(trained) == len(arrays):
        return list(zip(arrays, trained, strict=True))
    if not trained:
        return [(array, None) for array in arrays]
    # The channels are grouped in another way, so only the categories still apply.
    categories = {name: values for each in trained for name, values in each.categories.items()}
    known = ArrayLabels(name="", dimensions=(), axes=(), categories=categories)
    return [(array, known) for array in arrays]


def _joined_cases(
    arranged: Sequence[Arranged],
    shapes: Shapes | None,
    by_name: bool,
    shapes_lead: bool,
    is_new: bool,
) -> tuple[list[str] | None, list[Indices | None], Shapes | None]:
    """The cases' names, the rows of each array that hold them, and the shapes in their order."""
    named = [
        (repr(a.labels.name) if a.labels.name else "the table or array", a.cases) for a in arranged
    ]
    if shapes:
        named.insert(0 if shapes_lead else len(named), ("the shapes", shapes.cases))
    side, cases = next(((side, names) for side, names in named if names is not None), ("", None))

    def rows_of(other: str, names: list[str] | None) -> Indices | None:
        if not by_name or cases is None or names is None or names == cases:
            return None
        return matching(cases, names, (side, other), may_have_more=is_new and shapes_lead)

    rows = [rows_of(other, names) for other, names in named]
    if shapes is None:
        return cases, rows, None
    order = rows.pop(0 if shapes_lead else -1)
    return cases, rows, shapes if order is None else shapes.reordered(order)


def _common_shape(
    arranged: Sequence[Arranged],
    rows: Sequence[Indices | None],
    fields: Sequence[Arranged],
    shapes: Shapes | None,
    leading: int,
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The sizes of the leading axes, and the shape of the mesh."""
    counts = {
        (each.joined.shape[0] if kept is None else len(kept), *each.joined.shape[1:leading])
        for each, kept in zip(arranged, rows, strict=True)
    }
    sizes = {each.joined.shape[leading + 1 :] for each in fields}
    if shapes:
        counts, sizes = counts or {(len(shapes.each),)}, sizes or {(shapes.size,)}
    if len(counts) > 1 or len(sizes) != 1:
        stored = ", ".join(str(each.first.content.shape) for each in arranged)
        raise BanachError(
            f"expected at least one field, and the same samples and grid in all, found {stored}",
            hint="state each array's order with `axes`",
        )
    count, size = counts.pop(), sizes.pop()
    if shapes and (
        size != (shapes.size,) or not (shapes.is_shared or len(shapes.each) == count[0])
    ):
        samples = "" if shapes.is_shared else f"{len(shapes.each)} samples at "
        raise BanachError(
            f"the values are {count[0]} samples at {size[0]} points, but the coordinates are of "
            f"{samples}{shapes.size} points",
            hint="give the coordinates that belong to these values, or state `axes`",
        )
    return count, size


def _mesh(
    space: Field,
    shape: tuple[int, ...],
    placements: dict[str, Placement],
    points: LabelledPoints | PointSet | None,
    shapes: Shapes | None,
    counts: tuple[int, ...],
) -> Mesh:
    if shapes is None:
        return Grid(space.domain, shape, tuple(placements[n].stretched for n in space.domain.names))
    if isinstance(points, PointSet):
        return points
    mesh = shapes.point_set(space)
    return mesh.select(_shape_of_each(len(mesh.coordinates), counts)) if mesh.per_sample else mesh


def _cells(shapes: Shapes | None, counts: tuple[int, ...]) -> NDArray[np.object_] | None:
    if shapes is None or shapes.each[0].mesh is None:
        return None
    meshes = np.array([shape.mesh for shape in shapes.each], object)
    return meshes[_shape_of_each(len(meshes), counts)]


def _shape_of_each(shapes: int, counts: tuple[int, ...]) -> Indices:
    """For each function, the number of its sample's shape."""
    return np.repeat(np.arange(counts[0]) % shapes, math.prod(counts[1:]))


def _labels(
    space: Field,
    arranged: Sequence[Arranged],
    channels: Sequence[ChannelLabels],
    placements: dict[str, Placement],
    shapes: Shapes | None,
    location: Location,
) -> Labels:
    axis_units = {name: p.units for name, p in placements.items() if p.coordinates is not None}
    if arranged and arranged[0].first.times() is not None:
        axis_units["time"] = arranged[0].first.units("time")
    sizes = [shape.size for shape in shapes.each] if shapes else []
    return Labels(
        arrays=tuple(each.labels for each in arranged),
        channels=(*channels, *(ChannelLabels(array=-1, name=n) for n in space.feature_names)),
        axis_units=axis_units | (shapes.units if shapes else {}),
        stretched={name: p.stretched for name, p in placements.items() if p.stretched},
        falling=tuple(name for name, p in placements.items() if p.is_falling),
        location=location,
        sizes=(min(sizes), max(sizes)) if sizes else None,
    )
