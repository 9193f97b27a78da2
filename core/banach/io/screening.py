"""Refuses data that would otherwise be misread without a sign."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from banach.components.arrays import as_slice
from banach.data.functions import Functions
from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid
from banach.spaces.domains import Axis, Domain

#: What climate models, NetCDF and loggers write where there is no value.
_FILL_VALUES = np.array(
    [
        sign * value
        for sign in (1, -1)
        for value in (
            999,
            999.9,
            9999,
            9999.9,
            99999,
            999999,
            32767,
            32768,
            1e20,
            1e30,
            1e35,
            1e36,
            9.96921e36,
        )
    ]
)
#: A fill value is further from the other values than this many times their range.
_FILL_GAP = 3


def check_values(functions: Functions, lengths: Any = None) -> None:
    """Refuse NaN, infinity, and a periodic axis whose last point wrongly repeats its first.

    If the functions are the frames of runs, give each run's length, for the message.
    """
    largest = functions.summary.largest
    (bad,) = np.nonzero(~np.isfinite(largest).all(axis=1))
    if len(bad):
        found, hint = "infinity", "remove or repair the sample"
        if np.isnan(largest[bad[0]]).any() and functions.masked:
            found = "no value at all"
        elif np.isnan(largest[bad[0]]).any():
            found, hint = "NaN or a missing value", f"{hint}, or give the space `masked: true`"
        others = f"; so do {len(bad) - 1} more: {bad[1:9].tolist()}" if len(bad) > 1 else ""
        place = _sample(functions, bad[0])
        if lengths is not None:
            run = np.searchsorted(np.cumsum(lengths), bad[0], "right")
            name = "" if functions.cases is None else f" ({str(functions.cases[bad[0]])!r})"
            place = f"frame {bad[0] - lengths[:run].sum()} of run {run}{name}, counting from 0,"
            others = f"; so do {len(bad) - 1} more frames" if len(bad) > 1 else ""
        raise BanachError(f"{place} holds {found}{others}", hint=hint)
    _check_periodic_ends(functions)


def _sample(functions: Functions, index: int) -> str:
    name = "counting from 0" if functions.cases is None else repr(str(functions.cases[index]))
    return f"sample {index} ({name})"


def likely_fill_value(values: Floats) -> float | None:
    """The least or greatest value, if it is a usual fill value and lies far from all others."""
    finite = values[np.isfinite(values)]
    for extreme in (finite.min(), finite.max()) if finite.size else ():
        fill, others = _as_fill_value(extreme), finite[finite != extreme]
        if fill is None or others.size == 0:
            continue
        # A field of two values, such as a contrast of 1 to 999, has no range to compare with.
        spread = float(np.ptp(others)) or (0.0 if abs(fill) > 1e19 or fill < 0 else np.inf)
        if np.abs(others - fill).min() > _FILL_GAP * spread:
            return fill
    return None


def _as_fill_value(value: float) -> float | None:
    close = _FILL_VALUES[np.isclose(value, _FILL_VALUES, rtol=1e-6)]
    return float(close[0]) if len(close) else None


def check_fill_values(functions: Functions, channels: Iterable[int]) -> None:
    """Refuse a value in one of `channels` that seems to stand for a missing one."""
    summary = functions.summary
    for channel in channels:
        extremes = np.stack([summary.least[:, channel], summary.greatest[:, channel]])
        for extreme in (extremes.min(), extremes.max()):
            if _as_fill_value(extreme) is None:
                continue
            sample = int((extremes == extreme).any(axis=0).argmax())
            values = np.asarray(functions[sample : sample + 1].values)[0, channel]
            fill = likely_fill_value(np.concatenate([values.ravel(), extremes.ravel()]))
            if fill is not None:
                raise BanachError(
                    f"{_sample(functions, sample)} holds {fill:g}, which usually stands for a "
                    "missing value",
                    hint=f"give the array `missing: {fill:g}`, and the space `masked: true`; if it "
                    "is a real value, give `missing` one that does not occur",
                    key=("missing",),
                )


def _check_periodic_ends(functions: Functions) -> None:
    if not isinstance(functions.mesh, Grid):
        return
    values = np.nan_to_num(np.asarray(functions[:8].values))
    for index, axis in enumerate(functions.mesh.domain.axes, 2):
        lacks_end = axis.placement != "nodes" and not functions.mesh.is_stretched(index - 2)
        if axis.periodic and lacks_end and values.shape[index] > 2:
            first, second, last = (values.take(at, index) for at in (0, 1, -1))
            # A function that is even about the seam repeats on a `cells` grid, but only there.
            even = np.allclose(second, values.take(-2, index))
            if not even and np.abs(last - first).max() < 1e-5 * np.abs(second - first).max():
                raise BanachError(
                    f"the last point on the periodic axis {axis.name} repeats the first",
                    hint="give the space `grid: nodes`, which has both ends",
                )


def check_stride(axis: Axis, points: int, choice: int | str | None) -> None:
    """Refuse a slice of an axis with no coordinates, if it leaves a grid of another kind.

    Every k-th point of a grid is a grid of the same kind only for some k.
    """
    is_stride = isinstance(choice, str) and choice.removeprefix("0").startswith("::")
    step = (as_slice(str(choice)).step or 1) if is_stride else 1
    cells = axis.cells(points)
    if step > 1 and (cells % step or axis.placement == "cells"):
        hint = f"choose a step that divides {cells}"
        if axis.placement == "cells":
            hint += '; for cell centres, an odd step that starts half way, as in "1::3"'
        raise BanachError(
            f"steps of {step} through {cells} cells do not give a `{axis.placement}` grid "
            f"on {axis}",
            hint=hint,
            key=("select", axis.name),
        )


def check_points(coordinates: Floats, domain: Domain, *, padded: bool) -> None:
    """Check coordinates of shape (sample, dimension, point)."""
    unknown = np.asarray(~np.isfinite(coordinates).all(axis=1))
    if unknown.all(axis=1).any() or np.isinf(coordinates).any() or (unknown.any() and not padded):
        raise BanachError(
            f"point {unknown.any(axis=0).argmax()} (counting from 0) holds NaN or infinity",
            hint="remove or repair the point",
        )
    for axis, positions in zip(domain.axes, coordinates.swapaxes(0, 1), strict=True):
        # Single precision rounds an end of the axis to just outside it.
        slack = 1e-6 * max(abs(axis.lower), abs(axis.upper))
        outside = (positions < axis.lower - slack) | (positions > axis.upper + slack)
        if outside.any() and not axis.periodic:
            raise BanachError(
                f"point {outside.any(axis=0).argmax()} has {axis.name} = "
                f"{positions[outside][0]:g}, outside the domain ({axis})",
                hint="give physical coordinates inside the domain; a model does not extrapolate",
            )


def check_range(functions: Functions, precision: str) -> None:
    """Refuse values that are finite in the file, but would not be in the model's precision."""
    if (largest := functions.summary.largest.max()) > np.finfo(precision).max:
        message = f"a value of magnitude {largest:g} does not fit in {precision}"
        raise BanachError(message, hint="rescale the data, or set hardware.precision to float64")


def roughness(values: Floats, axis: int) -> float:
    """Near 0 if neighbours along `axis` are alike, and near 1 if they are unrelated."""
    values = np.moveaxis(np.nan_to_num(values.astype(float)), axis, 0)
    variance = values.var(axis=0).mean()
    return float(np.mean(np.diff(values, axis=0) ** 2) / (2 * variance)) if variance else 0.0
