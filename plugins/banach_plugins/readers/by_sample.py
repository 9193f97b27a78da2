"""Coordinates that a file stores once for each sample."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from banach import BanachError


def coordinates_by_sample(
    path: Path, axis: str, lines: NDArray[Any], attributes: dict[str, Any]
) -> dict[str, xr.Variable]:
    """One axis's coordinates, from an array of shape (sample, axis).

    Returns:
        The coordinate `axis`, if all samples agree on it. Times may differ between samples, and
        are then the coordinate `t`, with the axes (sample, time).

    Raises:
        BanachError: If the samples lie on different grids in space.
    """
    tolerance = 1e-6 * np.ptp(lines[0])
    differing = np.flatnonzero((np.abs(lines - lines[0]) > tolerance).any(axis=1))
    if not len(differing):
        return {axis: xr.Variable([axis], lines[0], attributes)}
    if axis == "time":
        return {"t": xr.Variable(["sample", "time"], lines, {**attributes, "axis": "T"})}
    raise BanachError(
        f"the samples 0 and {differing[0]} in {path} have different coordinates on the axis {axis}",
        hint="bring all samples to one grid, or save each as values at a list of points",
        key=("file",),
    )
