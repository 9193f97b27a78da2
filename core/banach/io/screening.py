"""Refuses data that would otherwise be misread without a sign."""

import numpy as np

from banach.data.functions import Functions
from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid
from banach.io.arranging import View
from banach.spaces.domains import Domain
from banach.spaces.types import Field

#: What climate models and NetCDF write where there is no value.
_FILL_VALUES = (1e20, 9.96921e36, 1e30, 1e35, 1e36)


def check_values(functions: Functions) -> None:
    largest = functions.summary.largest
    (bad,) = np.nonzero(~np.isfinite(largest).all(axis=1))
    if len(bad):
        missing = np.isnan(largest[bad[0]]).any()
        found = "no value at all" if functions.masked else "NaN or a missing value"
        others = f"; so do {len(bad) - 1} more: {bad[1:9].tolist()}" if len(bad) > 1 else ""
        masking = ", or give the space `masked: true`" * bool(missing and not functions.masked)
        raise BanachError(
            f"sample {bad[0]} (counting from 0) holds {found if missing else 'infinity'}{others}",
            hint=f"remove or repair the sample{masking}",
        )
    for fill in _FILL_VALUES:
        (marked,) = np.nonzero(np.isclose(largest, fill, rtol=1e-6).any(axis=1))
        sizes = abs(np.asarray(functions[marked[:1]].values))
        if len(marked) and not np.any((sizes > 1e-6 * fill) & (sizes < 0.99 * fill)):
            raise BanachError(
                f"sample {marked[0]} holds {fill:g}, which usually stands for a missing value",
                hint=f"give the array `missing: {fill:g}`, and the space `masked: true`",
            )
    _check_periodic_ends(functions)


def _check_periodic_ends(functions: Functions) -> None:
    if not isinstance(functions.mesh, Grid):
        return
    values = np.nan_to_num(np.asarray(functions[:8].values))
    for index, axis in enumerate(functions.mesh.domain.axes, 2):
        if axis.periodic and axis.placement != "nodes" and values.shape[index] > 2:
            first, second, last = (values.take(at, index) for at in (0, 1, -1))
            # A function that is even about the seam repeats on a `cells` grid, but only there.
            even = np.allclose(second, values.take(-2, index))
            if not even and np.abs(last - first).max() < 1e-5 * np.abs(second - first).max():
                raise BanachError(
                    f"the last point on the periodic axis {axis.name} repeats the first",
                    hint="give the space `grid: nodes`, which has both ends",
                )


def check_strides(view: View, space: Field) -> None:
    """Every k-th point of a grid is a grid of the same kind only for some k."""
    for axis in space.domain.axes if space.layout == "grid" else ():
        kept = view.ranges.get(axis.name, range(1))
        if kept.step > 1 and str(view.select[axis.name]).startswith("::"):
            cells = axis.cells(view.entry.shape[view.order.index(axis.name)])
            if cells % kept.step or axis.placement == "cells":
                centred = f'; for cell centres, "{kept.step // 2}::{kept.step}" with an odd step'
                raise BanachError(
                    f"steps of {kept.step} through {cells} cells do not give a `{axis.placement}` "
                    f"grid on {axis}",
                    hint=f"choose a step that divides {cells}" + centred * (axis.offset > 0),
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
