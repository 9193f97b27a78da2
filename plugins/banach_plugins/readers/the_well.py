"""The fields of The Well's files, with their axes, coordinates and boundary conditions."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from banach import BanachError
from banach.io import lazy_array
from banach_plugins.readers.by_sample import coordinates_by_sample
from banach_plugins.readers.cf import text_of
from banach_plugins.readers.hdf5_datasets import dataset_variable

#: The groups of fields, and the order of the tensors in each.
_ORDERS = {"scalars": 0, "t0_fields": 0, "t1_fields": 1, "t2_fields": 2}


def is_field(key: str) -> bool:
    """Whether the dataset at `key` is a field or a scalar parameter."""
    return key.partition("/")[0] in _ORDERS


def field(path: Path, file: Any, key: str) -> xr.DataArray:
    """A field with the axes (sample, time, space..., channel), or a scalar with no space axes.

    The file leaves out the axes along which an array is constant. It is repeated along them.
    """
    group, _, name = key.partition("/")
    directions = _words(file["dimensions"].attrs["spatial_dims"])
    space = [] if group == "scalars" else directions
    sizes = {"sample": int(np.ravel(file.attrs["n_trajectories"])[0])}
    for axis in ("time", *space):
        sizes[axis] = file["dimensions"][axis].shape[-1]
    components = itertools.product(directions, repeat=_ORDERS[group])
    channels = [f"{name}_{''.join(each)}" if each else name for each in components]

    variable = dataset_variable(path, file, key)
    stored = _stored_axes(variable.shape, file[key].attrs, sizes, len(channels))
    if stored is None:
        raise BanachError(
            f"{key!r} in {path} has the shape {variable.shape}, which does not fit the file's "
            f"axes {sizes} and {len(channels)} component(s)",
            hint="check its attributes sample_varying, time_varying and dim_varying",
            key=("file",),
        )
    varying = [axis for axis, size in zip(stored, variable.shape, strict=False) if size > 1]

    def read(index: tuple[slice, ...]) -> NDArray[Any]:
        wanted = dict(zip(sizes, index, strict=False))
        lengths = {axis: len(range(sizes[axis])[wanted[axis]]) for axis in sizes}
        block = variable[tuple(wanted[a] if a in varying else slice(None) for a in stored)].values
        block = block.reshape(*(lengths[a] if a in varying else 1 for a in sizes), len(channels))
        return np.broadcast_to(block, (*lengths.values(), len(channels)))[..., index[-1]]

    coordinates = {"channel": xr.Variable(["channel"], np.array(channels))}
    for axis in ("time", *space):
        coordinates |= _coordinates(path, file, axis)
    data = lazy_array((*sizes.values(), len(channels)), variable.dtype, read)
    attributes = variable.attrs | {"time_varying": "time" in stored}
    return xr.DataArray(data, coordinates, (*sizes, "channel"), attrs=attributes)


def _stored_axes(
    shape: tuple[int, ...], flags: Any, sizes: dict[str, int], channels: int
) -> list[str] | None:
    """The axes that an array has before its components, or None if its shape fits no reading."""
    leading = [axis for axis in ("sample", "time") if flags.get(f"{axis}_varying")]
    space = list(sizes)[2:]
    varies = np.ravel(flags.get("dim_varying", [True] * len(space)))
    varying = [axis for axis, flag in zip(space, varies, strict=False) if flag]
    # A constant space axis is either stored with the length 1, or left out.
    for axes in ([*leading, *space], [*leading, *varying]):
        lengths_fit = all(size in (1, sizes[a]) for a, size in zip(axes, shape, strict=False))
        if len(shape) >= len(axes) and lengths_fit and math.prod(shape[len(axes) :]) == channels:
            return axes
    return None


def _coordinates(path: Path, file: Any, axis: str) -> dict[str, xr.Variable]:
    line = dataset_variable(path, file, f"dimensions/{axis}")
    attributes = dict(line.attrs)
    kinds = set()
    for condition in file.get("boundary_conditions", {}).values():
        if axis in _words(condition.attrs.get("associated_dims", [])):
            kinds.add(text_of(condition.attrs.get("bc_type", "")).lower())
    if kinds:
        attributes["periodic"] = kinds == {"periodic"}
    return coordinates_by_sample(path, axis, line.values.reshape(-1, line.shape[-1]), attributes)


def _words(attribute: Any) -> list[str]:
    return [text_of(each) for each in np.ravel(attribute)]
