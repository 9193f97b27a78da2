from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from banach.io import Entry
from banach_plugins.readers.hdf5 import dataset_entry, datasets_in

_NUMERIC = {
    "double",
    "single",
    "logical",
    *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)),
}


def entries(path: Path) -> dict[str, Entry]:
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            found = {n: d for n, d in datasets_in(file).items() if not n.startswith("#")}
            return {
                name.replace("/", "."): _reversed(path, name, each) for name, each in found.items()
            }
    variables = scipy.io.loadmat(path, mat_dtype=False)
    return {
        key: entry
        for name, value in variables.items()
        if not name.startswith("__")
        for key, entry in _within(name, value)
    }


def _within(name: str, value: Any) -> Iterator[tuple[str, Entry]]:
    is_array = type(value) is np.ndarray
    if is_array and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _within(f"{name}.{field}", value.ravel()[0][field])
    else:
        yield (
            name,
            Entry.of(value) if is_array and value.dtype.kind in "biufc" else _not_numbers(name),
        )


def _reversed(path: Path, name: str, dataset: Any) -> Entry:
    """MATLAB writes columns first, so HDF5 shows its axes in reverse."""
    kind = np.bytes_(dataset.attrs.get("MATLAB_class", b"double")).decode()
    sparse = "MATLAB_sparse" in dataset.parent.attrs
    if kind not in _NUMERIC or sparse or dataset.attrs.get("MATLAB_empty"):
        return _not_numbers(name)
    stored = dataset_entry(path, dataset)
    return Entry(stored.shape[::-1], stored.dtype, lambda index: stored.read(index[::-1]).T)


def _not_numbers(name: str) -> Entry:
    return Entry.refused(
        f"{name!r} is text, a cell or struct array, a sparse matrix or an object",
        hint="in MATLAB, make it one full numeric array, with cat, cell2mat or full",
    )
