"""Aligns labelled data with a space. Every command reads a user's data through `align`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from banach.components.arrays import StoredArray
from banach.data.functions import Functions
from banach.data.streams import Stream
from banach.errors import BanachError, under_key
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.io.arranging import Arranged, arrange, check_same_grid
from banach.io.cases import Indices, matching
from banach.io.channels import match_channels
from banach.io.coordinates import Placement
from banach.io.opening import LabelledArray
from banach.io.points import LabelledPoints, read_points
from banach.io.screening import check_fill_values, check_values
from banach.spaces.labels import ArrayLabels, Labels
from banach.spaces.layouts import spatial_axes
from banach.spaces.types import Field

#: A set of more bytes than this stays on disk.
STREAMED_BYTES = 2**29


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
    """

    functions: Functions
    counts: tuple[int, ...]
    arrays: Sequence[Arranged]
    placements: dict[str, Placement]


def read_functions(
    arrays: Sequence[StoredArray],
    space: Field,
    *,
    leading: Sequence[str] = ("sample",),
    stream: bool | None = None,
    by_name: bool = True,
) -> Aligned:
    """Open the arrays that a spec names, and `align` them with a space."""
    opened, points = [], None
    for index, array in enumerate(arrays):
        with under_key(*_key_of(index, arrays)):
            opened.append(LabelledArray.stored(array))
            if array.points and points is None:
                with under_key("points"):
                    points = LabelledPoints.stored(array.points)
    return align(opened, space, points, leading=leading, stream=stream, by_name=by_name)


def align(
    arrays: Sequence[LabelledArray],
    space: Field,
    points: LabelledPoints | PointSet | None = None,
    *,
    leading: Sequence[str] = ("sample",),
    stream: bool | None = None,
    by_name: bool = True,
    may_be_one_sample: bool = False,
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
        may_be_one_sample: Whether an unlabelled array may lack the sample axis.

    Returns:
        Functions with values of shape (sample, channel, *mesh.shape), in the first array's order
        of cases.
    """
    arranged = []
    for index, (array, known) in enumerate(with_known_labels(arrays, space)):
        with under_key(*_key_of(index, arrays)):
            arranged.append(
                arrange(
                    array,
                    space,
                    leading,
                    known,
                    is_alone=len(arrays) == 1,
                    may_be_one_sample=may_be_one_sample,
                )
            )
    fields = [each for each in arranged if set(spatial_axes(space)) <= set(each.labels.axes)]
    cases, rows = _joined_cases(arranged, by_name)
    counts, shape = _common_shape(arranged, fields, len(leading))
    order, channels = match_channels(arranged, space)
    for field in fields[1:]:
        check_same_grid(field.first, fields[0].first)
    placements = fields[0].first.placements
    axis_units = {name: p.units for name, p in placements.items() if p.coordinates is not None}
    if arranged[0].first.times() is not None:
        axis_units["time"] = arranged[0].first.units("time")

    mesh: Mesh
    if space.layout == "grid":
        mesh = Grid(space.domain, shape, tuple(placements[n].stretched for n in space.domain.names))
    else:
        points = points or LabelledPoints.attached_to(
            arrays[arranged.index(fields[0])], space.domain
        )
        if isinstance(points, LabelledPoints):
            with under_key("points"):
                read = read_points(
                    points, space, cases if by_name else None, fields[0].labels.headers.get("point")
                )
            points = read.mesh
            axis_units |= read.units
        mesh = _for_each_function(points, counts, shape)

    labels = Labels(
        arrays=tuple(each.labels for each in arranged),
        channels=channels,
        axis_units=axis_units,
        stretched={name: p.stretched for name, p in placements.items() if p.stretched},
        falling=tuple(name for name, p in placements.items() if p.is_falling),
    )
    functions = Functions(
        _values(arranged, rows, order, counts, shape, stream),
        mesh,
        masked=space.masked,
        cases=None if cases is None else np.repeat(cases, math.prod(counts[1:])),
        labels=labels,
    )
    check_values(functions)
    check_fill_values(
        functions, [i for i, each in enumerate(channels) if arrays[each.array].missing is None]
    )
    return Aligned(functions, counts, arranged, placements)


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
    arranged: Sequence[Arranged], by_name: bool
) -> tuple[list[str] | None, list[Indices | None]]:
    """The cases' names, and for each array the rows that hold them, unless they are in order."""
    cases = next((each.cases for each in arranged if each.cases is not None), None)
    rows: list[Indices | None] = []
    for each in arranged:
        if not by_name or cases is None or each.cases is None or each.cases == cases:
            rows.append(None)
        else:
            sides = "the first array", repr(each.labels.name) if each.labels.name else "a later one"
            rows.append(matching(cases, each.cases, sides))
    return cases, rows


def _common_shape(
    arranged: Sequence[Arranged], fields: Sequence[Arranged], leading: int
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    counts = {each.joined.shape[:leading] for each in arranged}
    shapes = {each.joined.shape[leading + 1 :] for each in fields}
    if len(counts) > 1 or len(shapes) != 1:
        stored = ", ".join(str(each.first.content.shape) for each in arranged)
        raise BanachError(
            f"expected at least one field, and the same samples and grid in all, found {stored}",
            hint="state each array's order with `axes`",
        )
    return counts.pop(), shapes.pop()


def _for_each_function(
    points: PointSet | None, counts: tuple[int, ...], shape: tuple[int, ...]
) -> PointSet:
    if points is None:
        raise BanachError(
            "expected the coordinates of the scattered values",
            hint="give them as `points` in a spec, or with --input-points",
        )
    samples = len(points.coordinates) if points.per_sample else counts[0]
    if points.shape != shape or samples != counts[0]:
        found = f"{samples} samples at {points}" if points.per_sample else str(points)
        raise BanachError(
            f"the values are {counts[0]} samples at {shape[0]} points, but the coordinates are of "
            f"{found}",
            hint="give the coordinates that belong to these values, or state `axes`",
        )
    return points.select(np.repeat(np.arange(counts[0]), math.prod(counts[1:])))


def _values(
    arranged: Sequence[Arranged],
    rows: Sequence[Indices | None],
    order: Indices,
    counts: tuple[int, ...],
    shape: tuple[int, ...],
    stream: bool | None,
) -> Floats | Stream:
    """The arrays' channels, joined and in `order`, of shape (function, channel, *shape)."""

    def stacked(parts: list[Floats]) -> Floats:
        full = [np.broadcast_to(part, (*part.shape[:2], *shape)) for part in parts]
        values = np.concatenate(full, axis=1) if len(full) > 1 else full[0]
        if np.array_equal(order, np.arange(values.shape[1])):
            return np.ascontiguousarray(values)
        return values.take(order, axis=1)

    def read(functions: Indices) -> Floats:
        if not len(functions):
            return np.empty((0, len(order), *shape))
        samples, *further = np.unravel_index(functions, counts)
        return stacked(
            [
                array.joined.some(samples if kept is None else kept[samples], *further)
                for array, kept in zip(arranged, rows, strict=True)
            ]
        )

    if stream is None:
        stream = sum(array.joined.bytes for array in arranged) > STREAMED_BYTES
    if stream:
        return Stream(read, np.arange(math.prod(counts)), (len(order), *shape))
    parts = []
    for array, kept in zip(arranged, rows, strict=True):
        whole = array.joined.whole() if kept is None else array.joined.whole()[kept]
        parts.append(whole.reshape(-1, *whole.shape[len(counts) :]))
    return stacked(parts)
