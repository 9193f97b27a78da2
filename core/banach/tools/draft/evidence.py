"""What an array's values show about axes that have no labels."""

from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from banach.geometry.grids import Floats

#: A roughness above this means that neighbours are about as unlike as any two entries.
UNRELATED = 0.5

#: The values of one function change by less than this factor from a point to the next.
_SCALE_JUMP = 30
#: Rounding leaves about this share of a value in single precision.
_ROUNDING = 1e-6


def _by_position(values: Floats, axis: int) -> np.ma.MaskedArray:
    """The values as (everything else, position on `axis`), without the missing ones."""
    moved = np.moveaxis(values, axis, -1)
    return np.ma.masked_invalid(moved.reshape(-1, moved.shape[-1]))


def _root_mean_square(values: np.ma.MaskedArray) -> float:
    return float(np.ma.filled(np.ma.sqrt((values**2).mean()), 0))


def neighbours_are_unrelated(values: Floats, axis: int) -> bool:
    """Whether the entries along an axis vary independently, whatever their units and offsets."""
    table = _by_position(values, axis)
    varying = np.ma.filled(table.std(axis=0) > 0, False)
    if varying.sum() < 2:
        return False
    table = table[:, varying]
    scores = (table - table.mean(axis=0)) / table.std(axis=0)
    correlations = (scores[:, 1:] * scores[:, :-1]).mean(axis=0).filled(0)
    return bool(np.median(correlations) < 0.25)


def scales_are_unlike(values: Floats, axis: int) -> bool:
    """Whether the entries along an axis differ in size too abruptly to be one function's."""
    table = _by_position(values, axis)
    # The median ignores a peak. What never varies may be a boundary value or a fill value.
    varying = np.ma.filled(table.max(axis=0) > table.min(axis=0), False)
    if varying.sum() < 2:
        return False
    sizes = np.nanmedian(np.abs(np.ma.filled(table[:, varying], np.nan)), axis=0)
    # A function may vanish at its ends, or at a point between two others.
    if sizes[0] < sizes[1]:
        sizes = sizes[1:]
    if len(sizes) > 1 and sizes[-1] < sizes[-2]:
        sizes = sizes[:-1]
    sizes = sizes[sizes > 0]
    jumps = np.abs(np.diff(np.log(sizes))) > np.log(_SCALE_JUMP)
    for point in range(1, len(sizes) - 1):
        before, after = sizes[point - 1], sizes[point + 1]
        if sizes[point] < _ROUNDING * before and 0.5 < before / after < 2:
            jumps[point - 1 : point + 1] = False
    return bool(jumps.any())


def seam(values: Floats, axis: int) -> Literal["open", "repeated"] | None:
    """How functions of shape (sample, ...) wrap round on an axis.

    Returns:
        "open" if the step from the last point to the first is like the steps beside it,
        "repeated" if the last point is the first again, and None if the ends are unrelated or the
        values cannot tell.
    """
    if values.shape[axis] < 8:
        return None
    # The mean has offsets and fixed features, which say nothing of how the ends are joined.
    variation = _by_position(values - np.ma.masked_invalid(values).mean(axis=0).filled(0), axis)
    spread = _root_mean_square(variation)
    first, last = variation[:, 0], variation[:, -1]
    if min(_root_mean_square(first), _root_mean_square(last)) <= 0.2 * spread:
        return None  # ends that are held fixed also match
    into, out_of = last - variation[:, -2], variation[:, 1] - first
    step = np.hypot(_root_mean_square(into), _root_mean_square(out_of)) / np.sqrt(2)
    wrap = _root_mean_square(first - last)
    if wrap < 1e-5 * step:
        # Functions that are symmetric about the middle have equal ends on any grid.
        is_mirrored = _root_mean_square(into + out_of) < 1e-3 * step
        return None if is_mirrored else "repeated"
    along = _root_mean_square(variation - variation.mean(axis=1, keepdims=True))
    return "open" if wrap < 1.5 * step and step < along else None


def ends_are_held(values: Floats, axis: int) -> bool:
    """Whether functions of shape (sample, ...) show that both ends of an axis are on the grid.

    They do if each end is the same in every sample, as a boundary value is, and the variation
    grows in proportion to the distance from it. A ghost cell or padding gives another slope.
    """
    if values.shape[axis] < 8:
        return False
    variation = _by_position(values - values[:1], axis)
    for positions in ((0, 1, 2), (-1, -2, -3)):
        end, next_in, further = (_root_mean_square(variation[:, at]) for at in positions)
        if not (end < _ROUNDING * next_in and 0.45 * further < next_in < 0.65 * further):
            return False
    return True


def roughness_at(points: Floats, values: Floats) -> float:
    """Near 0 if values are alike at points that are close, and near 1 if they are unrelated.

    Args:
        points: Of shape (point, coordinate). Rows with NaN are padding.
        values: Of shape (function, point).
    """
    present = np.isfinite(points).all(axis=1)
    points, kept = points[present], np.ma.masked_invalid(values[:, present])
    spread = _root_mean_square(kept - kept.mean(axis=1, keepdims=True))
    if len(points) < 8 or not spread:
        return 1.0
    neighbours = np.asarray(KDTree(points).query(points, k=2)[1])
    # Of two points at one place, either may be listed first.
    is_self = neighbours[:, 1] == np.arange(len(points))
    nearest = np.where(is_self, neighbours[:, 0], neighbours[:, 1])
    return _root_mean_square(kept - kept[:, nearest]) ** 2 / (2 * spread**2)
