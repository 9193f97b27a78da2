"""MATLAB's .mat files, with the axes in MATLAB's order."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
import xarray as xr

from banach.io import Entry, LazyEntries, Unreadable
from banach_plugins.readers.cf import text_of
from banach_plugins.readers.hdf5_datasets import dataset_keys, dataset_variable
from banach_plugins.readers.saved_labels import with_saved_labels

_NUMERIC = {
    "double",
    "single",
    "logical",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}


def entries(path: Path) -> Mapping[str, Entry]:
    """Every variable by name, and every field of a struct as `name.field`."""
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            keys = [key for key in dataset_keys(file) if not key.startswith("#")]
        return LazyEntries({key.replace("/", "."): partial(_from_hdf5, path, key) for key in keys})
    found: dict[str, Entry] = {}
    for name, value in scipy.io.loadmat(path, mat_dtype=False).items():
        if not name.startswith("__"):
            found.update(_within(name, value))
    return with_saved_labels(found)


def _within(name: str, value: Any) -> Iterator[tuple[str, Entry]]:
    if type(value) is not np.ndarray:
        yield name, _not_numbers(name)
    elif value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _within(f"{name}.{field}", value.ravel()[0][field])
    elif value.dtype.kind in "biufcU":
        yield name, xr.DataArray(value)
    elif value.dtype.kind == "O" and value.size and all(map(_is_word, value.flat)):
        words = ["".join(cell) for cell in value.flat]
        yield name, xr.DataArray(np.reshape(words, value.shape))
    else:
        yield name, _not_numbers(name)


def _is_word(cell: Any) -> bool:
    return type(cell) is np.ndarray and cell.dtype.kind == "U" and cell.size <= 1


def _from_hdf5(path: Path, key: str) -> Entry:
    """A variable of version 7.3. MATLAB writes columns first, so HDF5 shows its axes in reverse."""
    with h5py.File(path, "r") as file:
        dataset = file[key]
        kind = text_of(dataset.attrs.get("MATLAB_class", "double"))
        is_sparse = "MATLAB_sparse" in dataset.parent.attrs
        if kind not in _NUMERIC or is_sparse or dataset.attrs.get("MATLAB_empty"):
            return _not_numbers(key)
        array = xr.DataArray(dataset_variable(path, file, key).transpose())
    return array.rename({name: f"dim_{axis}" for axis, name in enumerate(array.dims)})


def _not_numbers(name: str) -> Unreadable:
    return Unreadable.because(
        f"{name!r} is text, a cell or struct array, a sparse matrix or an object",
        hint="in MATLAB, make it one full numeric array, with cat, cell2mat or full",
    )
