"""Checks a user's arrays against a space, and brings them into Banach's order of axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banach.data.pairs import Functions
from banach.errors import BanachError
from banach.numerics.meshes import Floats, Grid
from banach.spaces.domains import Domain
from banach.spaces.layouts import check_order, standard_order
from banach.spaces.types import Field


def as_functions(
    array: NDArray[Any], space: Field, order: Sequence[str] | None = None
) -> Functions:
    """Read `array`, whose axes are in `order`, as functions in `space`."""
    order = order or standard_order(space, channel_axis=array.ndim > space.domain.dimension + 1)
    check_order(order, space)
    sizes = dict(zip(order, array.shape, strict=False))
    if array.ndim != len(order) or sizes.get("channel", 1) != space.channels:
        raise BanachError(
            f"expected axes ({', '.join(order)}) with {space.channels} channel(s) "
            f"for {space}, found an array of shape {array.shape}",
            hint="check the space's `domain` and `channels`, or give the array's order as `axes`",
        )
    if sizes["sample"] == 0:
        raise BanachError(f"the array of shape {array.shape} has no samples")
    grid = Grid(space.domain, tuple(sizes[name] for name in space.domain.names))
    ours = [
        order.index(name) for name in ("sample", "channel", *space.domain.names) if name in order
    ]
    values = _real(array).transpose(ours).reshape(-1, space.channels, *grid.shape)
    _check_finite(values, "sample")
    return Functions(np.ascontiguousarray(values), grid)


def as_coordinates(array: NDArray[Any], domain: Domain) -> Floats:
    """Read an array of shape (point, dimension) as coordinates of shape (dimension, point)."""
    points = _real(array[:, None] if array.ndim == 1 == domain.dimension else array)
    if points.ndim != 2 or points.shape[1] != domain.dimension or len(points) == 0:
        raise BanachError(
            f"expected points of shape (count, {domain.dimension}), found {array.shape}",
            hint=f"give one row for each point, with the columns {', '.join(domain.names)}",
        )
    _check_finite(points, "point")
    for axis, column in zip(domain.axes, points.T, strict=True):
        # Single precision rounds an end of the axis to just outside it.
        slack = 1e-6 * max(abs(axis.lower), abs(axis.upper))
        outside = (column < axis.lower - slack) | (column > axis.upper + slack)
        if outside.any() and not axis.periodic:
            raise BanachError(
                f"point {outside.argmax()} has {axis.name} = {column[outside.argmax()]:g}, "
                f"outside the output's domain ({axis})",
                hint="give physical coordinates inside the domain; a model does not extrapolate",
            )
    return points.T


def check_range(functions: Functions, precision: str) -> None:
    """Refuse values that are finite in the file, but would not be in the model's precision."""
    largest = max(functions.values.max(), -functions.values.min())
    if largest > np.finfo(precision).max:
        message = f"a value of magnitude {largest:g} does not fit in {precision}"
        raise BanachError(message, hint="rescale the data, or set hardware.precision to float64")


def _real(array: NDArray[Any]) -> Floats:
    if array.dtype.kind not in "biuf":
        complex_hint = "store the real and imaginary parts as two channels"
        raise BanachError(
            f"expected real numbers, found an array of {array.dtype}",
            hint=complex_hint if array.dtype.kind == "c" else "save the values as a float array",
        )
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else float, copy=False)


def _check_finite(values: Floats, row: str) -> None:
    (bad,) = np.nonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
    if len(bad):
        found = "NaN" if np.isnan(values[bad[0]]).any() else "infinity"
        others = f"; so do {len(bad) - 1} more: {bad[1:9].tolist()}" if len(bad) > 1 else ""
        raise BanachError(
            f"{row} {bad[0]} (counting from 0) holds {found}{others}",
            hint=f"remove or repair the {row}, since every value must be finite",
        )
