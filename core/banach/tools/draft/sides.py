"""Describes the input or the output: its space, and how each of its arrays is stored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import final

import numpy as np

from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.tools.draft import evidence
from banach.tools.draft.arrays import EXCERPT_VALUES
from banach.tools.draft.coordinates import declared_line
from banach.tools.draft.grids import GridAxis
from banach.tools.draft.naming import NamedAxis, domain_order, name_axes
from banach.tools.draft.points import Points, find_points
from banach.tools.draft.roles import Layout, is_point_axis

_MOST_FUNCTIONS = 64


@final
@dataclass(eq=False)
class Side:
    """The input or the output of a draft.

    Attributes:
        name: "input" or "output".
        layouts: Its arrays, whose channels are joined.
        points: Where its values sit, if they are scattered.
        grid: The axes of its grid in the domain's order, if it has one.
        notes: What a reader of the draft should know.
    """

    name: str
    layouts: list[Layout]
    points: Points | None = None
    grid: list[GridAxis] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def fields(self) -> list[Layout]:
        """The arrays that are functions, and not scalar parameters."""
        return [layout for layout in self.layouts if layout.axes("space")]


def look_for_points(side: Side) -> None:
    """Find the side's points, unless the user named them or its values are on a grid."""
    one_axis = bool(side.fields) and all(len(each.axes("space")) == 1 for each in side.fields)
    is_wanted = side.points is not None
    if one_axis and side.points is None:
        layout = side.fields[0]
        (axis,) = layout.axes("space")
        array, line = layout.array, declared_line(layout.array, axis)
        is_wanted = bool(array.stated_axes) and is_point_axis(array, axis)
        if line is None or line.data.dtype.kind != "f" or is_point_axis(array, axis):
            side.points = find_points(array, first_functions(layout, [axis]))
    if is_wanted and not (one_axis and side.points):
        raise BanachError(
            f"the {side.name} needs both one axis of points and their coordinates",
            hint=f"give --{side.name}-axes, such as sample,point, and --{side.name}-points",
        )


def measure_grid(side: Side, other_side: Sequence[str]) -> None:
    """Gather what the labels and the values say of each axis of the side's grid.

    Args:
        side: A side whose axes have their roles.
        other_side: The names of the other side's axes, if they are known.
    """
    if side.points or not side.fields:
        return
    for layout in side.fields:
        if layout.array.data.attrs.get("padded"):
            raise BanachError(
                f"the samples of {layout.array} are of unequal sizes, so they are not on one grid",
                hint="keep each resolution in a file of its own, or give the coordinates of "
                f"scattered values with --{side.name}-points",
            )
    axes = name_axes(side.fields[0])
    order = [axes[place] for place in domain_order(axes, other_side)]
    if order != list(axes.values()):
        stored, wanted = (", ".join(axis.name for axis in each) for each in (axes.values(), order))
        side.notes.append(
            f"The data are stored as ({stored}), but --points and results in .npy are ({wanted})."
        )
    values = [first_functions(layout, _places(layout, order, side)) for layout in side.fields]
    for number, axis in enumerate(order):
        ordered = [_in_rising_order(each, number + 2, axis) for each in values]
        seams = {evidence.seam(each, number + 2) for each in ordered}
        line = None if axis.line is None or axis.line.is_index else axis.line
        if line is not None and not np.all(np.diff(np.sort(line.values)) > 0):
            raise BanachError(
                f"expected the coordinates of {axis.name} to be all different and finite",
                hint=f"repair them; for scattered values, give --{side.name}-points",
            )
        side.grid.append(
            GridAxis(
                axis.name,
                values[0].shape[number + 2],
                line,
                axis.is_sure,
                seam=seams.pop() if len(seams) == 1 else None,
                ends_are_held=any(evidence.ends_are_held(each, number + 2) for each in ordered),
            )
        )


def _places(layout: Layout, order: list[NamedAxis], side: Side) -> list[int]:
    """Where one of the side's arrays stores each axis of the domain."""
    place_of = {axis.name: place for place, axis in name_axes(layout).items()}
    if set(place_of) != {axis.name for axis in order}:
        raise BanachError(
            f"{layout.array} has the axes {', '.join(place_of)}, but {side.fields[0].array} has "
            f"{', '.join(axis.name for axis in order)}",
            hint=f"choose arrays on one grid, or name their axes with --{side.name}-axes",
        )
    return [place_of[axis.name] for axis in order]


def _in_rising_order(values: Floats, place: int, axis: NamedAxis) -> Floats:
    if axis.line is None or len(axis.line) != values.shape[place]:
        return values
    return values.take(np.argsort(axis.line.values), place)


def first_functions(layout: Layout, places: list[int]) -> Floats:
    """An array's first samples as (sample, channel, *axes), each channel on the same scale.

    Args:
        layout: The array.
        places: The stored places of its axes in space, in the order wanted.
    """
    shape = layout.array.shape
    channels = layout.axes("channel")
    size = math.prod(shape[axis] for axis in (*channels, *places))
    count = int(np.clip(EXCERPT_VALUES // size, 2, _MOST_FUNCTIONS))
    parts: list[Floats] = []
    for data in layout.array.in_each_file():
        if sum(map(len, parts)) >= count or data.dims != layout.array.data.dims:
            break
        left = count
        for axis in layout.axes("sample", "time"):
            data = data.isel({data.dims[axis]: slice(max(left, 1))})
            left //= data.shape[axis]
        values = np.moveaxis(
            data.to_numpy(), [*channels, *places], range(-len(channels + places), 0)
        )
        sizes = values.shape[-len(places) :]
        values = values.reshape(-1, sum(layout.sizes("channel")) or 1, *sizes).astype(float)
        if not parts or values.shape[1:] == parts[0].shape[1:]:
            parts.append(values)
    joined = np.ma.masked_invalid(np.concatenate(parts))
    others = (0, *range(2, joined.ndim))
    joined = joined - joined.mean(axis=others, keepdims=True)
    largest = np.ma.filled(abs(joined).max(axis=others, keepdims=True), 0)
    return np.asarray(np.ma.filled(joined / np.where(largest > 0, largest, 1), np.nan))
