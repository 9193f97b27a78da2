"""An HDF5 file with a group for each run: `*/name` is that array of every run."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from banach import BanachError
from banach.io import lazy_array
from banach_plugins.readers.hdf5_datasets import dataset_array

#: Groups of these names describe the whole file, even if they hold arrays named as the runs' are.
_SHARED = re.compile(
    r"mesh|grid|geometry|domain|coord(inate)?s|meta(data)?|config|settings|info|stat(istic)?s",
    re.IGNORECASE,
)


def runs_by_key(keys: Sequence[str], groups: Sequence[str]) -> dict[str, list[str]]:
    """For each key `*/name`, the groups that should hold `name`, in order.

    A group that lacks the array is a run all the same if it is named as the others are, or holds
    any of their arrays. It is listed, so that it is refused by name and not left out.

    Args:
        keys: The paths of all datasets.
        groups: The top-level groups, with the empty ones.
    """
    held: dict[str, set[str]] = {name: set() for name in groups if not _SHARED.fullmatch(name)}
    holders = defaultdict(list)
    for key in keys:
        group, _, name = key.partition("/")
        if group in held:
            held[group].add(name)
            holders[name].append(group)
    in_order = sorted(held, key=lambda group: (len(group), group))
    patterns = {group: re.sub(r"\d+", "0", group) for group in held}
    runs = {}
    for name, having in holders.items():
        is_only_run = len(held) == 1 and "0" in patterns[having[0]]
        if len(having) > 1 or is_only_run:
            alike = {patterns[group] for group in having}
            arrays = set().union(*(held[group] for group in having))
            runs[f"*/{name}"] = [
                group for group in in_order if patterns[group] in alike or held[group] & arrays
            ]
    return runs


def stacked(path: Path, file: Any, runs: Sequence[str], name: str) -> xr.DataArray:
    """The array `name` of every run, along a new first axis `sample` that has the runs' names.

    Arrays that differ in the length of one axis may be lists of points, or runs in time. They
    are padded with NaN, and the result has the attribute `padded`.
    """
    lacking = [run for run in runs if f"{run}/{name}" not in file]
    if lacking:
        raise BanachError(
            f"{len(lacking)} of the {len(runs)} runs in {path} have no array {name!r}: "
            f"{', '.join(lacking[:5])}{', ...' if len(lacking) > 5 else ''}",
            hint="finish those runs, or delete their groups",
            key=("file",),
        )
    first = dataset_array(path, file, f"{runs[0]}/{name}")
    members = [first.variable]
    varying: set[int] = set()
    for run in runs[1:]:
        member = dataset_array(path, file, f"{run}/{name}")
        if member.dims != first.dims and set(member.dims) == set(first.dims):
            member = member.transpose(*first.dims)
        if member.dims == first.dims:
            varying |= set(np.flatnonzero(np.subtract(member.shape, first.shape)))
        difference = _difference(first, member, len(varying))
        if difference:
            raise BanachError(
                f"{name!r} in {path} differs between the runs {runs[0]} and {run}: {difference}",
                hint="bring all runs to the same grid and units, or keep each kind in its own file",
                key=("file",),
            )
        members.append(member.variable)

    shape = np.max([member.shape for member in members], axis=0).astype(int).tolist()
    dtype = np.result_type(*{member.dtype for member in members})
    if varying:
        dtype = np.promote_types(dtype, np.float32)

    def read(index: tuple[slice, ...]) -> NDArray[Any]:
        lengths = [len(range(each.start, each.stop, each.step)) for each in index]
        block = np.full(lengths, np.nan, dtype) if varying else np.empty(lengths, dtype)
        for number, member in enumerate(members[index[0]]):
            values = member[index[1:]].values
            place: tuple[Any, ...] = (number, *map(slice, values.shape))
            block[place] = values
        return block

    dims = ["sample"]
    for axis, dim in enumerate(map(str, first.dims)):
        dims.append(f"dim_{axis + 1}" if dim in (f"dim_{axis}", "sample") else dim)
    coordinates = {dim: first[dim].variable for dim in dims[1:] if dim in first.indexes}
    attributes = {**first.attrs, "padded": True} if varying else first.attrs
    data = lazy_array((len(runs), *shape), dtype, read)
    return xr.DataArray(data, {"sample": list(runs), **coordinates}, dims, attrs=attributes)


def _difference(first: xr.DataArray, other: xr.DataArray, varying_axes: int) -> str:
    """Why two runs' arrays cannot be stacked, or an empty text if they can."""
    if other.ndim != first.ndim or varying_axes > 1:
        return f"the shapes are {first.shape} and {other.shape}"
    if other.dims != first.dims:
        return f"the axes are {first.dims} and {other.dims}"
    if other.attrs.get("units") != first.attrs.get("units"):
        return f"the units are {first.attrs.get('units')} and {other.attrs.get('units')}"
    for name in {*first.indexes, *other.indexes}:
        line, other_line = first[name], other[name]
        if not np.array_equal(line, other_line) or line.attrs != other_line.attrs:
            return f"the coordinates of {name!r} are not the same"
    return ""
