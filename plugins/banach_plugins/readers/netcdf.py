"""NetCDF files of every version."""

import threading
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from banach.io import Entry, LazyEntries, Unreadable
from banach_plugins.readers import cf
from banach_plugins.readers.hdf5_storage import unwritten_part
from banach_plugins.readers.netcdf3 import variable_ends

#: The NetCDF library is not safe to call from two threads.
LIBRARY_LOCK = threading.RLock()
#: A coordinate variable of up to this many values is read when its file is opened.
_MOST_LOADED = 2**16


def entries(path: Path) -> Mapping[str, Entry]:
    """Every variable, by its path in the file."""
    with LIBRARY_LOCK, netCDF4.Dataset(path.absolute()) as dataset:
        ends = variable_ends(path) if dataset.data_model.startswith("NETCDF3") else {}
        found = {
            key: _variable(path, key, variable, ends.get(key, 0))
            for key, variable in _variables(dataset, "")
        }

    def find(key: str) -> xr.Variable | None:
        variable = found.get(key)
        if isinstance(variable, Unreadable):
            raise variable.error
        return variable

    def entry(key: str) -> Entry:
        variable = found[key]
        return variable if isinstance(variable, Unreadable) else cf.with_coordinates(key, find)

    return LazyEntries({key: partial(entry, key) for key in found})


def _variables(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, variable in group.variables.items():
        yield prefix + name, variable
    for name, inner in group.groups.items():
        yield from _variables(inner, f"{prefix}{name}/")


def _variable(path: Path, key: str, variable: Any, end: int) -> xr.Variable | Unreadable:
    """One variable, whose data end at the byte `end` in a classic file."""
    shape, dims = variable.shape, variable.dimensions
    is_ragged = isinstance(variable.datatype, netCDF4.VLType) and variable.dtype is not str
    if is_ragged or isinstance(variable.datatype, netCDF4.CompoundType):
        return Unreadable.because(
            f"{key!r} in {path} holds lists or records, not numbers",
            hint="save it as plain arrays, and pad shorter lists with NaN",
            shape=shape,
        )
    if end > path.stat().st_size:
        return Unreadable.because(
            f"{path} is cut: {key!r} needs {end:,} bytes, and there are {path.stat().st_size:,}",
            hint="copy or save the file again",
            shape=shape,
        )
    attributes = {name: variable.getncattr(name) for name in variable.ncattrs()}
    dtype = np.dtype(variable.dtype)
    absolute = path.absolute()

    is_coordinate = dims == (variable.name,)
    # Every array needs its coordinates, and opening the file again for each of them is slow.
    loaded = _stored(variable, ()) if is_coordinate and shape[0] <= _MOST_LOADED else None

    def read(index: tuple[slice, ...]) -> NDArray[Any]:
        if loaded is not None:
            return loaded[index]
        with LIBRARY_LOCK, netCDF4.Dataset(absolute) as dataset:
            return _stored(dataset[key], index)

    def read_words(index: tuple[slice, ...]) -> NDArray[Any]:
        letters = np.ascontiguousarray(read((*index, slice(None))))
        return np.char.rstrip(letters.view(f"S{shape[-1]}")[..., 0])

    if dtype == "S1" and shape:
        return cf.decoded(dims[:-1], shape[:-1], dtype, read_words, attributes)
    unwritten = None
    if dtype.kind in "iuf":
        if variable.get_fill_value() is None and h5py.is_hdf5(path):
            absent = _unwritten_part(path, key)
            if absent is not None:
                return absent
        # Any byte may be data, and integer ids would become floats if they could be missing.
        is_ids = dtype.kind != "f" and is_coordinate
        if "_FillValue" not in attributes and dtype.itemsize > 1 and not is_ids:
            unwritten = netCDF4.default_fillvals[dtype.str[1:]]
    try:
        return cf.decoded(dims, shape, dtype, read, attributes, unwritten)
    except ValueError as error:
        hint = "correct or delete the attribute"
        return Unreadable.because(f"cannot read {key!r} in {path}: {error}", hint=hint, shape=shape)


def _stored(variable: Any, index: tuple[slice, ...]) -> NDArray[Any]:
    """A block of an open variable, with nothing decoded."""
    variable.set_auto_maskandscale(False)
    variable.set_auto_chartostring(False)
    return np.asarray(variable[index or ...])


def _unwritten_part(path: Path, key: str) -> Unreadable | None:
    """Where filling was turned off, only the HDF5 file underneath shows what was never written."""
    with h5py.File(path, "r") as file:
        return unwritten_part(path, file[key]) if key in file else None
