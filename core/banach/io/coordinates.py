"""Places the points of one axis of a grid, from their coordinates or their headers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from banach.errors import BanachError
from banach.geometry.grids import Floats, axis_fractions
from banach.io.cases import Indices, sorting
from banach.spaces.domains import Axis

#: Points this close, in spacings, are the same. It allows for coordinates saved with few digits.
_TOLERANCE = 0.02
_NUMBER = re.compile(r"(?:\w+\s*=\s*)?([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")


@final
@dataclass(frozen=True)
class Placement:
    """Where the stored entries of one axis sit.

    Attributes:
        order: The indices that put the entries in rising order.
        stretched: Their positions in that order, from 0 to 1, unless they are the axis's even ones.
        coordinates: The coordinates as they were stored, if there were any.
        units: The units that those declared.
    """

    order: Indices
    stretched: tuple[float, ...] | None = None
    coordinates: Floats | None = None
    units: str = ""

    @property
    def is_falling(self) -> bool:
        return len(self.order) > 1 and bool(np.all(np.diff(self.order) < 0))


def place(
    axis: Axis, coordinates: Floats, units: str, reference: Sequence[float] | None
) -> Placement:
    """Place coordinates on an axis, or refuse them if they are of another extent.

    Args:
        axis: The axis of the space.
        coordinates: Physical positions in any order, of shape (point,).
        units: Their declared units.
        reference: The training data's stretched positions, which equal ones are snapped to.
    """
    fractions = (coordinates.astype(float) - axis.lower) / axis.length
    order = np.argsort(fractions)
    if not np.isfinite(fractions).all() or len(order) < 2 or np.diff(fractions[order]).min() <= 0:
        raise BanachError(
            f"expected two or more coordinates on {axis.name}, all different and finite",
            hint="repair the coordinates; for scattered values, give `points`",
        )
    overlaps = fractions.min() < 0.99 and fractions.max() > 0.01
    if (
        axis.periodic
        and overlaps
        and not _covers(fractions[order])
        and np.ptp(fractions) < 1 - 1e-9
    ):
        # Longitudes from -180 to 180 are the same circle as those from 0 to 360.
        slack = _TOLERANCE / len(fractions)
        fractions = (fractions + slack) % 1 - slack
        order = np.argsort(fractions)
    rising = fractions[order]
    # Single precision cannot hold small steps far from zero.
    rounding = (
        np.spacing(np.abs(coordinates).max()) / axis.length if coordinates.dtype.kind == "f" else 0
    )
    if same_positions(rising, axis_fractions(axis, len(rising)), rounding):
        return Placement(order, None, coordinates, units)
    if reference is not None and same_positions(rising, reference, rounding):
        return Placement(order, tuple(reference), coordinates, units)
    if not _covers(rising):
        raise BanachError(
            f"the coordinates of {axis.name} run from {coordinates.min():g} to "
            f"{coordinates.max():g}, which is another extent than the space's ({axis})",
            hint="give data on the same region and in the same units; in a new spec, correct "
            "`domain`, or ignore the coordinates with `match: position`",
        )
    return Placement(order, tuple(np.clip(rising, 0, 1).tolist()), coordinates, units)


def same_positions(
    first: Sequence[float] | Floats, second: Sequence[float] | Floats, rounding: float = 0.0
) -> bool:
    """Whether two rising lists of positions agree, to a small share of the local spacing."""
    if len(first) != len(second):
        return False
    spacing = np.gradient(np.asarray(second))
    return bool(np.all(np.abs(np.subtract(first, second)) <= _TOLERANCE * spacing + rounding))


def _covers(rising: Floats) -> bool:
    """Whether points fill the axis from 0 to 1, as nodes, cell centres or interior nodes do."""
    gaps = np.diff(rising)
    margins = np.array([rising[0] / gaps[0], (1 - rising[-1]) / gaps[-1]])
    if margins.min() < -_TOLERANCE or margins.max() > 1 + _TOLERANCE:
        return False
    if np.ptp(gaps) > 2 * _TOLERANCE * gaps.mean():
        return True
    # Even points leave out no cell, one cell in all, or one at each end.
    return bool(abs(margins.sum() - round(margins.sum())) <= 2 * _TOLERANCE)


def only_counts(coordinates: Floats) -> bool:
    """Whether the coordinates are 0, 1, 2... or 1, 2, 3..., and so may be mere indices."""
    rising = np.sort(coordinates)
    return rising[0] in (0, 1) and np.array_equal(rising, rising[0] + np.arange(len(rising)))


def as_numbers(headers: Sequence[str]) -> Floats | None:
    """Headers such as `0.25` or `x=0.25` as coordinates, if all are of that kind."""
    matches = [_NUMBER.fullmatch(header) for header in headers]
    numbers = [float(match[1]) for match in matches if match]
    return np.array(numbers) if len(numbers) == len(headers) else None


def header_order(headers: Sequence[str], known: Sequence[str] | None, *, sort: bool) -> Indices:
    """The order in which to read the columns of a table that has a column for each point.

    Args:
        headers: The table's headers.
        known: The training table's, in the order in which they were read.
        sort: Whether numbered headers, such as p0, p1, p2, are put in the order of their numbers.
    """
    index_of = {header: index for index, header in enumerate(headers)}
    if known is not None and set(known) == set(headers):
        return np.array([index_of[header] for header in known])
    templates = [re.sub(r"\d+", "#", header) for header in headers]
    commonest = max(set(templates), key=templates.count)
    odd = [header for header, each in zip(headers, templates, strict=True) if each != commonest]
    if not odd and "#" in commonest:
        # A column that the training table had is missing, unless this is another resolution.
        numbers = np.sort([int(re.findall(r"\d+", header)[-1]) for header in headers])
        if known is None or len(set(np.diff(numbers))) == 1:
            return sorting(headers) if sort else np.arange(len(headers))
    if known is not None:
        differing = sorted(set(known) ^ set(headers))
        raise BanachError(
            f"expected the training table's headers, but these are in only one of the two: "
            f"{', '.join(map(repr, differing[:8]))}",
            hint="give the table the same columns, in any order",
        )
    if "#" in commonest and 4 * len(odd) < len(headers):
        raise BanachError(
            f"the columns are read as the points of a function, but {odd[0]!r} is not named like "
            "the others",
            hint="remove it, or list the columns to use under `columns`",
        )
    return np.arange(len(headers))


def as_elapsed(times: Any) -> Floats:
    """Times of shape (..., time) as numbers since the first. Dates become seconds."""
    elapsed = times - times[..., :1]
    if elapsed.dtype.kind == "m":
        elapsed = elapsed / np.timedelta64(1, "s")
    return np.asarray(elapsed, float)
