"""Reads a user's arrays as functions in a space."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from banach.components.arrays import StoredArray, StoredPoints
from banach.data.functions import Functions
from banach.data.streams import Stream
from banach.errors import BanachError, under_key
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.io.arranging import Joined, Select, View
from banach.io.old_entries import Entry, find_entry
from banach.io.patterns import files_of
from banach.io.screening import check_points, check_strides, check_values
from banach.spaces.domains import Domain
from banach.spaces.layouts import check_order, spatial_axes, standard_order
from banach.spaces.types import Field

#: A set of more bytes than this stays on disk.
STREAMED_BYTES = 2**29


@final
@dataclass(frozen=True)
class Part:
    """Some channels of a set of functions, or its points: the same array in each of its files."""

    entries: Sequence[Entry]
    axes: Sequence[str] | None = None
    select: Select = field(default_factory=dict)
    missing: float | None = None
    key: str | None = None

    @classmethod
    def stored(cls, array: StoredArray | StoredPoints) -> "Part":
        entries = [find_entry(path, array.key) for path in files_of(array.file)]
        return cls(entries, array.axes, array.select, getattr(array, "missing", None))

    def joined(self, order: Sequence[str], wanted: Sequence[str]) -> Joined:
        return Joined(
            [View(each, order, wanted, self.select, self.missing) for each in self.entries]
        )


def as_functions(
    array: NDArray[Any], space: Field, order: Sequence[str] | None = None
) -> Functions:
    """Read `array`, whose axes are in `order`, as functions on a grid."""
    return assemble([Part([Entry.of(array)], order)], space)[0]


def read_functions(
    arrays: Sequence[StoredArray],
    space: Field,
    *,
    leading: Sequence[str] = ("sample",),
    stream: bool | None = None,
) -> tuple[Functions, tuple[int, ...]]:
    """The functions in a spec's arrays, and the sizes of the `leading` axes that count them."""
    parts, points = [], None
    for index, array in enumerate(arrays):
        with under_key(*[index] * (len(arrays) > 1)):
            parts.append(Part.stored(array))
            if array.points and points is None:
                with under_key("points"):
                    points = read_points(Part.stored(array.points), space.domain)
    return assemble(parts, space, points, leading=leading, stream=stream)


def assemble(
    parts: Sequence[Part],
    space: Field,
    points: PointSet | None = None,
    *,
    leading: Sequence[str] = ("sample",),
    stream: bool | None = None,
) -> tuple[Functions, tuple[int, ...]]:
    """Join `parts` as channels, with scalar parameters as constant ones, and check the result."""
    wanted, joined = (*leading, "channel", *spatial_axes(space)), []
    for index, part in enumerate(parts):
        with under_key(*[index] * (len(parts) > 1)):
            order = order_of(part, space, leading, alone=len(parts) == 1)
            check_order(order, space)
            joined.append(part.joined(order, wanted))
            check_strides(joined[-1].views[0], space)
    counts, shape = _common_shape(joined, space, len(leading))

    def stacked(arrays: list[Floats], leading: int) -> Floats:
        full = [np.broadcast_to(a, (*a.shape[: leading + 1], *shape)) for a in arrays]
        return (
            np.concatenate(full, axis=leading) if len(full) > 1 else np.ascontiguousarray(full[0])
        )

    def read(samples: NDArray[Any]) -> Floats:
        if not len(samples):
            return np.empty((0, space.channels, *shape))
        return stacked([each.some(*np.unravel_index(samples, counts)) for each in joined], 1)

    values: Any = Stream(read, np.arange(math.prod(counts)), (space.channels, *shape))
    if not (sum(each.bytes for each in joined) > STREAMED_BYTES if stream is None else stream):
        values = stacked([each.whole() for each in joined], len(leading)).reshape(values.shape)
    functions = _placed(values, space, points, counts)
    check_values(functions)
    return functions, counts


def order_of(
    part: Part, space: Field, leading: Sequence[str], *, alone: bool = True
) -> Sequence[str]:
    """The stated order of a part's axes, or else the one that its format or the standard gives."""
    entry, spatial = part.entries[0], spatial_axes(space)
    if part.axes is not None:
        return part.axes
    if entry.axes and spatial and set(spatial) <= set(entry.axes):
        known = {*leading, "channel", *spatial, *part.select}
        spare = iter(name for name in (*leading, "channel") if name not in entry.axes)
        return [name if name in known else next(spare, name) for name in entry.axes]
    if entry.axes and set(entry.axes) <= {"sample", "time", "channel"}:
        return entry.axes
    if len(entry.shape) == len(leading) and not alone:
        return leading
    standard = standard_order(space if alone else Field(space.domain, 1, space.layout))
    with_channel = len(entry.shape) > len(leading) + len(spatial) or "channel" in standard
    return (*leading, *spatial, *["channel"] * with_channel)


def read_points(part: Part, domain: Domain) -> PointSet:
    shape, order = part.entries[0].shape, part.axes
    if order is None:
        # Coordinates that come first are read as such, if the shape allows nothing else.
        swapped = len(shape) > 1 and shape[-1] != domain.dimension == shape[-2]
        last = ("coordinate", "point") if swapped else ("point", "coordinate")
        order = ("point",) if len(shape) == 1 else ("sample", *last) if len(shape) > 2 else last
    coordinates = part.joined(order, ("sample", "coordinate", "point")).whole().astype(float)
    if coordinates.shape[1] != domain.dimension or "point" not in order:
        raise BanachError(
            f"expected points of shape (count, {domain.dimension}), found {shape}",
            hint=f"give one row for each point, with the columns {', '.join(domain.names)}",
        )
    shared = "sample" not in order and len(part.entries) == 1
    check_points(coordinates, domain, padded=not shared)
    present = ~np.isnan(coordinates).any(axis=1)
    filled = np.where(present[:, None], coordinates, [[axis.lower] for axis in domain.axes])
    points = PointSet(domain, filled, present / present.sum(axis=1, keepdims=True))
    return points.of_sample(0) if shared else points


def _common_shape(
    joined: list[Joined], space: Field, leading: int
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    stored = ", ".join(str(each.views[0].entry.shape) for each in joined)
    counts = {each.shape[:leading] for each in joined}
    axes = set(spatial_axes(space))
    shapes = {each.shape[leading + 1 :] for each in joined if axes <= set(each.views[0].order)}
    if len(counts) > 1 or len(shapes) != 1:
        raise BanachError(
            f"expected at least one field, and the same samples and grid in all, found {stored}",
            hint="state each array's order with `axes`",
        )
    if (channels := sum(each.shape[leading] for each in joined)) != space.channels:
        raise BanachError(
            f"expected {space.channels} channel(s) for {space}, but an array of shape {stored} "
            f"gives {channels}",
            hint="check the space's `domain` and `channels`, or give the order as `axes`",
        )
    return counts.pop(), shapes.pop()


def _placed(
    values: Any, space: Field, points: PointSet | None, counts: tuple[int, ...]
) -> Functions:
    if points is None:
        return Functions(values, Grid(space.domain, values.shape[2:]), masked=space.masked)
    own = points.per_sample
    if points.shape != values.shape[2:] or (own and len(points.coordinates) != counts[0]):
        raise BanachError(
            f"the values are {counts[0]} samples at {values.shape[2]} points, but the coordinates "
            f"are of {f'{len(points.coordinates)} samples at ' if own else ''}{points.size} points",
            hint="give the coordinates that belong to these values, or state `axes`",
        )
    points = points.select(np.repeat(np.arange(counts[0]), math.prod(counts[1:])))
    return Functions(values, points, masked=space.masked)
