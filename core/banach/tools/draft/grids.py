"""Works out the ends of a grid's axes, where its points sit, and which axes wrap round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from banach.errors import BanachError, suggest
from banach.spaces.domains import Placement
from banach.tools.draft.coordinates import Line
from banach.tools.draft.request import EVERY_AXIS, Request

#: The distances from the first and the last point to the ends of the axis, in spacings.
_MARGINS: dict[Placement, tuple[float, float]] = {
    "nodes": (0, 0),
    "left": (0, 1),
    "cells": (0.5, 0.5),
}
#: Ends are taken to be rounder numbers than others if they have this many digits fewer.
_FEWER_DIGITS = 3


@final
@dataclass(eq=False)
class GridAxis:
    """One axis of one side's grid. `settle_grids` fills in the last two attributes.

    Attributes:
        name: Its name in the domain.
        size: Its number of points.
        line: Its coordinates, if there are any.
        is_sure: Whether the coordinates are known to be its own.
        seam: What the values show at the ends: "open", "repeated" or None (see `evidence.seam`).
        ends_are_held: Whether the values show that both ends are on the grid.
        periodic: Whether it wraps round.
        placement: Where its points sit, or None if nothing says.
    """

    name: str
    size: int
    line: Line | None
    is_sure: bool
    seam: str | None
    ends_are_held: bool
    periodic: bool = False
    placement: Placement | None = None

    @property
    def default_placement(self) -> Placement:
        return "left" if self.periodic else "nodes"

    @property
    def declared_periodic(self) -> bool | None:
        return None if self.line is None else self.line.data.attrs.get("periodic")

    @property
    def ends(self) -> list[float]:
        """The interval that it spans, which is [0, 1] if it has no coordinates."""
        if self.line is None:
            return [0, 1]
        ends = _ends(self.line, self.placement or self.default_placement)
        return [float(_shortest(end, _tolerance(self.line))) for end in ends]

    def is_twin_of(self, other: "GridAxis") -> bool:
        """Whether the two are the same axis of the input's and the output's grids."""
        if (self.name, self.size) != (other.name, other.size):
            return False
        if self.line is None or other.line is None:
            return self.line is other.line
        return self.line.equals(other.line)


def settle_grids(grids: Sequence[Sequence[GridAxis]], request: Request) -> None:
    """Decide which axes of the input's and the output's grids wrap round, and their placements.

    The user's word comes first, then the file's labels, and the values last.
    """
    axes = [axis for grid in grids for axis in grid]
    _check_names(request, {axis.name for axis in axes})
    twins = {axis: [other for other in axes if axis.is_twin_of(other)] for axis in axes}
    for axis in axes:
        stated = _stated_periodic(axis, request)
        axis.periodic = axis.seam is not None if stated is None else stated
    for axis in axes:
        stated_placement = request.grid.get(axis.name, request.grid.get(EVERY_AXIS))
        axis.placement = stated_placement or _placement(axis, twins[axis])

    # A grid is unknown as a whole, and its axes then take their default placements. Those must
    # be the same on both sides, and `left` cannot have a repeated end.
    unknown = [grid for grid in grids if any(axis.placement is None for axis in grid)]
    for axis in (axis for grid in unknown for axis in grid):
        axis.placement = None
        if _stated_periodic(axis, request) is None:
            axis.periodic = all(twin.seam == "open" for twin in twins[axis])


def _check_names(request: Request, names: set[str]) -> None:
    for option, stated in (("--grid", request.grid), ("--periodic", request.periodic or ())):
        for name in set(stated) - names - {EVERY_AXIS}:
            hint = suggest(name, names, "axes of the grid")
            raise BanachError(f"no axis {name!r}", hint=hint, place=option)


def _stated_periodic(axis: GridAxis, request: Request) -> bool | None:
    if request.periodic is not None:
        return axis.name in request.periodic or EVERY_AXIS in request.periodic
    if axis.declared_periodic is not None:
        return bool(axis.declared_periodic)
    return True if _is_whole_circle(axis.line) else None


def _is_whole_circle(line: Line | None) -> bool:
    """Whether the coordinates are longitudes that go once round, with no repeated end."""
    if line is None or "east" not in str(line.data.attrs.get("units", "")) or not line.is_even:
        return False
    lower, upper = _ends(line, "left")
    return abs(upper - lower - 360) < 1e-3


def _placement(axis: GridAxis, twins: Sequence[GridAxis]) -> Placement | None:
    """The placement that the coordinates or the values prove. Twins get the same."""
    if any(twin.periodic and twin.seam == "repeated" for twin in twins):
        return "nodes"
    if axis.line is None or not axis.is_sure:
        return "nodes" if any(twin.ends_are_held for twin in twins) else None
    wraps = any(twin.periodic for twin in twins)
    if not axis.line.is_even:
        return "left" if wraps else "nodes"

    # The points are where the coordinates say in any case. This only chooses the domain's ends.
    tolerance = _tolerance(axis.line)
    digits = {
        placement: sum(_digits(end, tolerance) for end in _ends(axis.line, placement))
        for placement in _MARGINS
    }
    starts_at_zero = abs(_ends(axis.line, "cells")[0]) <= tolerance
    if starts_at_zero or digits["cells"] + _FEWER_DIGITS <= min(digits["nodes"], digits["left"]):
        return "cells"
    return "left" if wraps or digits["left"] + _FEWER_DIGITS <= digits["nodes"] else "nodes"


def _ends(line: Line, placement: Placement) -> tuple[float, float]:
    rising = np.sort(line.values)
    steps = np.diff(rising)
    first_step, last_step = (steps.mean(),) * 2 if line.is_even else (steps[0], steps[-1])
    before, after = _MARGINS[placement]
    return rising[0] - before * first_step, rising[-1] + after * last_step


def _tolerance(line: Line) -> float:
    """How well the coordinates fix the ends of their axis."""
    rising = np.sort(line.values)
    scatter = 0.0
    if line.is_even:
        scatter = np.abs(rising - np.linspace(rising[0], rising[-1], len(rising))).max()
    wanted = max(2 * scatter, 2 * line.rounding, 1e-10 * (rising[-1] - rising[0]))
    return float(min(wanted, 0.005 * np.diff(rising).min()))


def _shortest(value: float, tolerance: float) -> str:
    """The number with the fewest digits that is within `tolerance` of `value`."""
    if abs(value) <= tolerance:
        return "0"
    texts = (f"{value:.{decimals}e}" for decimals in range(16))
    return next((text for text in texts if abs(float(text) - value) <= tolerance), f"{value:.16e}")


def _digits(value: float, tolerance: float) -> int:
    return len(_shortest(value, tolerance).partition("e")[0].strip("-0").replace(".", ""))
