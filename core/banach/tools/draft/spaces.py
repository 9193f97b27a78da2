"""Writes one side of a draft as the sections of a spec."""

from typing import Any

import numpy as np

from banach.errors import BanachError
from banach.io.patterns import files_of
from banach.tools.draft.channels import channel_settings
from banach.tools.draft.roles import Layout
from banach.tools.draft.sides import Side
from banach.tools.draft.stored import stored_array

Sections = dict[str, Any]


def sections_of(side: Side, missing: float | None, *, always_named: bool) -> tuple[Sections, Any]:
    """A side's space, and its array or list of arrays. What needs saying is added to its notes.

    Args:
        side: The side, with its grid settled or its points found.
        missing: A value that stands for a missing one.
        always_named: Whether to name the channel of a lone array after its key.
    """
    space = _scattered(side) if side.points else _on_grid(side)
    space |= channel_settings(side.layouts, list(space["domain"]), always_named=always_named)
    arrays = []
    for layout in side.layouts:
        absent, marked = _missing_shares(layout, missing)
        arrays.append(stored_array(side, layout) | {"missing": missing if marked else None})
        if _has_padding(side):
            absent = 0
        if layout.axes("space") and absent + marked:
            space["masked"] = True
            side.notes.append(
                f"In {layout.array}, {100 * (absent + marked):.2g}% of the values are missing, and "
                "are left out of errors."
            )
    arrays = [{key: value for key, value in each.items() if value is not None} for each in arrays]
    return space, arrays[0] if len(arrays) == 1 else arrays


def state_missing(sides: list[Any], missing: float | None) -> None:
    """If `missing` occurs in no array, give it to each, which says that all its values are real."""
    arrays = [array for side in sides for array in (side if isinstance(side, list) else [side])]
    if missing is not None and not any("missing" in array for array in arrays):
        for array in arrays:
            array["missing"] = missing


def _scattered(side: Side) -> Sections:
    assert side.points is not None
    source = " and ".join(map(repr, side.points.keys or [side.points.first.name]))
    side.notes.append(f"The values are at the points in {source}. The domain is a box round them.")
    return {"domain": _box_round(side)}


def _box_round(side: Side) -> dict[str, list[float]]:
    """A domain that holds all of a side's points, with ends of about three digits."""
    assert side.points is not None
    files = files_of(side.points.file)
    (count,) = side.fields[0].sizes("space")
    lowest, highest = [], []
    for file in files:
        coordinates = side.points.read(file, count if len(files) == 1 else None)
        finite = np.ma.masked_invalid(coordinates)
        lowest.append(finite.min(axis=(0, 1)).filled(0))
        highest.append(finite.max(axis=(0, 1)).filled(0))
    if len({len(each) for each in lowest}) > 1:
        message = "the files' points have unequal numbers of coordinates"
        raise BanachError(message, place=str(side.points))
    ends = zip(side.points.axis_names, np.min(lowest, 0), np.max(highest, 0), strict=False)
    return {name: rounded_outwards(low, high) for name, low, high in ends}


def rounded_outwards(low: float, high: float) -> list[float]:
    """An interval that holds this one, with ends of about three digits."""
    unit = 10.0 ** (np.floor(np.log10(high - low or 1)) - 2)
    first = np.floor(low / unit)
    last = max(np.ceil(high / unit), first + 1)
    return [float(f"{unit * count + 0:.12g}") for count in (first, last)]


def _on_grid(side: Side) -> Sections:
    space: Sections = {"domain": {axis.name: axis.ends for axis in side.grid}}
    periodic = [axis.name for axis in side.grid if axis.periodic]
    if periodic:
        space["periodic"] = True if len(periodic) == len(side.grid) else periodic
        side.notes.append(f"The data wrap round on {' and '.join(periodic)}.")

    placements = {axis.placement for axis in side.grid}
    unusual = {a.name: a.placement for a in side.grid if a.placement != a.default_placement}
    if None in placements:
        space["grid"] = "unknown"
        side.notes.append(
            "Nothing says where the points sit, so the model works on this grid only. For other "
            "resolutions, set `grid` to nodes (both ends), left (i/n) or cells, or give --grid."
        )
    elif unusual:
        space["grid"] = placements.pop() if len(placements) == 1 else unusual
    for axis in side.grid:
        if axis.line is not None and not axis.line.is_even:
            side.notes.append(f"The points are unevenly spaced on {axis.name}.")
    return space


def _missing_shares(layout: Layout, missing: float | None) -> tuple[float, float]:
    """The shares of an array's values that are NaN, and that equal `missing`."""
    absent = marked = total = 0
    for block in layout.array.blocks():
        values = block.astype(np.promote_types(block.dtype, np.float32), copy=False)
        if layout.axes("time") and layout.axes("space") and layout.roles[0] != "space":
            # Frames with no value at all pad the shorter runs.
            counting = layout.axes("sample", "time")
            values = np.moveaxis(values, counting, range(len(counting)))
            values = values[~np.isnan(values).all(axis=tuple(range(len(counting), values.ndim)))]
        total += values.size
        absent += int(np.isnan(values).sum())
        if missing is not None:
            marked += int((values == values.dtype.type(missing)).sum())
    return absent / max(total, 1), marked / max(total, 1)


def _has_padding(side: Side) -> bool:
    """Whether NaN fills up the samples that have fewer points than others."""
    points = side.points
    return points is not None and bool(np.isnan(points.read(points.first, None)).any())
