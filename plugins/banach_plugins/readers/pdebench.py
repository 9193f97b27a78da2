"""Names the axes of PDEBench's files, and attaches their coordinates."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from banach_plugins.readers.by_sample import coordinates_by_sample
from banach_plugins.readers.hdf5_datasets import dataset_variable
from banach_plugins.readers.hdf5_groups import stacked

_FIELDS = ("tensor", "density", "pressure", "Vx", "Vy", "Vz")
_INCOMPRESSIBLE = {
    "velocity": ("sample", "time", "x", "y", "channel"),
    "particles": ("sample", "time", "x", "y", "channel"),
    "force": ("sample", "x", "y", "channel"),
}


def labelled(path: Path, file: Any, key: str, array: xr.DataArray) -> xr.DataArray:
    """`array` with the labels that a flat PDEBench file gives it, or else as it is."""
    if not _is_unnamed(array):
        return array
    if key in _INCOMPRESSIBLE and _is_incompressible(file):
        return _incompressible(path, file, key, array)
    space = [name for name in "xyz" if f"{name}-coordinate" in file]
    dims = ("sample", *space) if key == "nu" else ("sample", "time", *space)
    if not space or key not in (*_FIELDS, "nu") or array.ndim != len(dims):
        return array
    lines = {name: dataset_variable(path, file, f"{name}-coordinate") for name in space}
    if array.shape[-len(space) :] != tuple(line.size for line in lines.values()):
        return array
    array = array.rename(dict(zip(array.dims, dims, strict=True)))
    if "time" in dims and "t-coordinate" in file:
        times = dataset_variable(path, file, "t-coordinate")
        # The generators store one time more than they store frames.
        if times.ndim == 1 and times.size - array.sizes["time"] in (0, 1):
            lines["time"] = times[: array.sizes["time"]]
    for name, line in lines.items():
        array.coords[name] = xr.Variable([name], line.values.ravel(), line.attrs)
    return array


def labelled_runs(path: Path, file: Any, key: str, array: xr.DataArray) -> xr.DataArray:
    """`*/data` with the labels that a grouped PDEBench file gives it, or else as it is."""
    runs = array["sample"].values.tolist()
    space = [name for name in "xyz" if f"{runs[0]}/grid/{name}" in file]
    if key != "*/data" or not space or array.ndim != len(space) + 3:
        return array
    if not _is_unnamed(array.isel(sample=0)):
        return array
    grids = {name: _grid(path, file, runs, name) for name in space}
    # The generator of diffusion and reaction stores y before x, which shows on an oblong grid.
    lengths = tuple(grid.shape[-1] for grid in grids.values())
    if array.shape[2:-1] != lengths:
        space.reverse()
        if array.shape[2:-1] != lengths[::-1]:
            return array
    array = array.rename(dict(zip(array.dims[1:], ("time", *space, "channel"), strict=True)))
    if f"{runs[0]}/grid/t" in file:
        grids["time"] = _grid(path, file, runs, "t")
    for name, grid in grids.items():
        if grid.shape[1:] == (array.sizes[name],):
            units = {"units": grid.attrs["units"]} if "units" in grid.attrs else {}
            array.coords.update(coordinates_by_sample(path, name, grid.values, units))
    return array


def _grid(path: Path, file: Any, runs: list[str], name: str) -> xr.DataArray:
    """The runs' coordinates on one axis, of shape (run, point). If all agree, one run's will do."""
    first = file[f"{runs[0]}/grid/{name}"][()]
    for run in runs[1:]:
        line = file.get(f"{run}/grid/{name}")
        if line is None or not np.array_equal(line[()], first):
            return stacked(path, file, runs, f"grid/{name}")
    return stacked(path, file, runs[:1], f"grid/{name}")


def _is_unnamed(array: xr.DataArray) -> bool:
    return all(str(name).startswith("dim_") for name in array.dims)


def _is_incompressible(file: Any) -> bool:
    velocity: tuple[int, ...] = getattr(file.get("velocity"), "shape", None) or ()
    times = getattr(file.get("t"), "shape", None)
    return len(velocity) == 5 and velocity[-1] == 2 and times == velocity[:2]


def _incompressible(path: Path, file: Any, key: str, array: xr.DataArray) -> xr.DataArray:
    dims = _INCOMPRESSIBLE[key]
    if array.ndim != len(dims):
        return array
    array = array.rename(dict(zip(array.dims, dims, strict=True)))
    if array.sizes["channel"] == 2:
        array.coords["channel"] = np.array([f"{key}_x", f"{key}_y"])
    if "time" in dims:
        times = dataset_variable(path, file, "t")
        array.coords.update(coordinates_by_sample(path, "time", times.values, times.attrs))
    else:
        array.attrs["time_varying"] = False  # as The Well marks what drives a flow
    return array
