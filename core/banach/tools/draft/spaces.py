"""Works out an array's space from its coordinates and its values."""

from dataclasses import dataclass, field
from typing import Any, final

import numpy as np

from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.io.arranging import View
from banach.io.old_entries import find_entry
from banach.io.screening import roughness
from banach.tools.draft.axes import Array
from banach.tools.draft.inspection import is_even

_NOT_SPATIAL = ("sample", "channel")
_SAMPLED_VALUES = 2**22


@final
@dataclass
class Side:
    """One side of a draft: its space, its array, and what a reader should know of both."""

    space: dict[str, Any]
    stored: dict[str, Any]
    notes: list[str] = field(default_factory=list)


def describe(array: Array, order: list[str], leading: tuple[str, ...]) -> Side:
    sizes = dict(zip(order, array.entry.shape, strict=True))
    spatial = [n for n in order if n not in (*leading, *_NOT_SPATIAL) and sizes[n] > 1]
    side = Side({"domain": {}}, {"file": array.file, "key": array.key, "axes": order})
    if sizes.get("channel", 1) > 1:
        side.space["channels"] = sizes["channel"]
    per_sample = int(np.prod([sizes[name] for name in spatial]))
    few = dict.fromkeys(
        set(leading) & set(order), f":{int(np.clip(_SAMPLED_VALUES // per_sample, 2, 64))}"
    )
    values = View(array.entry, order, (*leading, "channel", *spatial), few).read()
    values = values.reshape(-1, *values.shape[len(leading) + 1 :]).astype(float)
    lines = [array.line_for(name, sizes[name]) for name in spatial]
    points = _points(array, sizes[spatial[0]], lines[0]) if len(spatial) == 1 else None
    if points:
        _scatter(side, order.index(spatial[0]), points, sizes[spatial[0]])
    elif array.points or "point" in spatial:
        raise BanachError(
            f"the {array.side} needs both one axis of points and their coordinates",
            hint=f"give --{array.side}-axes, such as sample,point, and --{array.side}-points",
        )
    else:
        _grid(side, spatial, lines, values)
    own_points = points and len(find_entry(*points).shape) > 2
    if np.isnan(values).any() and not own_points:
        side.space["masked"] = True
        side.notes.append(
            f"{np.isnan(values).mean():.0%} of the values are missing, and are left out of errors."
        )
    return side


def _points(array: Array, size: int, line: Floats | None) -> Any:
    if array.points or line is None:
        return array.points or array.points_for(size)
    if is_even(line) and line[1] > line[0]:
        return None
    return array.file, next(key for key, each in array.lines.items() if each is line)


def _scatter(side: Side, axis: int, points: Any, count: int) -> None:
    coordinates = find_entry(*points).whole().astype(float)
    if count not in coordinates.shape:
        message = f"expected the coordinates of {count} points, found shape {coordinates.shape}"
        raise BanachError(message, place=str(points[0]))
    last = coordinates.ndim == 1 or coordinates.shape[-1] != count
    columns = coordinates if last else coordinates.swapaxes(-1, -2)
    columns = columns.reshape(-1, 1 if coordinates.ndim == 1 else columns.shape[-1])
    ends = zip("xyz", np.nanmin(columns, axis=0), np.nanmax(columns, axis=0), strict=False)
    side.space["domain"] = {name: _rounded_outwards(low, high) for name, low, high in ends}
    side.stored["axes"][axis] = "point"
    side.stored["points"] = {"file": points[0], "key": points[1]}
    source = repr(points[1] or points[0].name)
    side.notes.append(
        f"The values are taken to be at the points in {source}. The domain is a box round them."
    )


def _grid(side: Side, names: list[str], lines: list[Floats | None], values: Floats) -> None:
    periodic, placements = [], []
    for axis, (name, line) in enumerate(zip(names, lines, strict=True), 1):
        seam = _seam(values, axis)
        periodic += [name] * (seam is not None)
        if line is not None and not (is_even(line) and line[1] > line[0]):
            side.notes.append(
                f"The coordinates of {name} do not rise evenly, so it is measured by index."
            )
            line = None
        placement = seam or "nodes"
        if line is None:
            side.space["domain"][name] = [0, 1]
        else:
            step = (line[-1] - line[0]) / (len(line) - 1)
            placement = "cells" if _are_centres(line, step) and seam != "nodes" else placement
            margins = {"nodes": (0, 0), "left": (0, step), "cells": (step / 2, step / 2)}[placement]
            ends = line[0] - margins[0], line[-1] + margins[1]
            side.space["domain"][name] = [_rounded(end, step) for end in ends]
        placements.append(placement)
        if len(names) == 1 and values.shape[1] > 8 and roughness(values, axis) > 0.7:
            side.notes.append(
                "Neighbouring values are unrelated. If they are at scattered or shuffled points, "
                "give their coordinates, or predict only at the same points."
            )
    if periodic:
        side.space["periodic"] = True if len(periodic) == len(names) else periodic
        side.notes.append(f"The data wrap round on {' and '.join(periodic)}.")
    if placements != ["left" if name in periodic else "nodes" for name in names]:
        side.space["grid"] = max(placements, key=placements.count)
    if any(line is None for line in lines):
        side.notes.append(
            "No coordinates were found. Other resolutions rely on `grid`: nodes (both ends), "
            "left (i/n) or cells."
        )


def _seam(values: Floats, axis: int) -> str | None:
    """`left` if the data wrap round, and `nodes` if the last point also repeats the first."""
    values = np.ma.masked_invalid(np.moveaxis(values, axis, -1))
    variation = values - values.mean(axis=0)
    spread = variation.std()
    if (
        values.shape[-1] < 8
        or not min(variation[..., 0].std(), variation[..., -1].std()) > 0.2 * spread
    ):
        return None  # ends that are held fixed also match
    step, wrap = (
        np.sqrt(np.mean(each**2)) for each in (np.diff(values), values[..., 0] - values[..., -1])
    )
    if wrap < 1e-5 * step:
        return "nodes"
    return "left" if wrap < 1.5 * step and 2 * step < values.std() else None


def _are_centres(line: Floats, step: float) -> bool:
    """Whether the edges half a step out are rounder numbers than the end points."""

    def digits(ends: Any) -> int:
        return sum(len(f"{_rounded(end, step):g}") for end in ends)

    return digits([line[0] - step / 2, line[-1] + step / 2]) + 2 < digits(line[[0, -1]])


def _rounded(value: float, step: float) -> float:
    return float(f"{round(value, 3 - int(np.floor(np.log10(step)))) + 0:.12g}")


def _rounded_outwards(low: float, high: float) -> list[float]:
    unit = 10.0 ** (np.floor(np.log10(high - low or 1)) - 2)
    return [
        float(f"{unit * n + 0:.12g}")
        for n in (np.floor(low / unit), max(np.ceil(high / unit), np.floor(low / unit) + 1))
    ]
