"""NumPy's .npy and .npz files."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import xarray as xr
from numpy.lib import format as npy
from numpy.typing import NDArray

from banach.io import Entry, LazyEntries, Unreadable, lazy_array
from banach_plugins.readers.saved_labels import with_saved_labels


def entries(path: Path) -> Mapping[str, Entry]:
    """The one array of an .npy file under the key "", or every array of an .npz file."""
    absolute = path.absolute()
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            # Mapped afresh for each read, the pages of a large file do not pile up in memory.
            mapped = partial(np.load, absolute, mmap_mode="r")
            return {"": _entry(file, path.stat().st_size, str(path), mapped)}
    with ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    return with_saved_labels(LazyEntries({key: partial(_member, path, key) for key in keys}))


def _member(path: Path, key: str) -> Entry:
    absolute = path.absolute()

    @cache
    def load() -> Any:
        with np.load(absolute, allow_pickle=False) as arrays:
            return arrays[key]

    with ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
        return _entry(file, archive.getinfo(f"{key}.npy").file_size, f"{key!r} in {path}", load)


def _entry(file: IO[bytes], size: int, name: str, load: Callable[[], Any]) -> Entry:
    """The array in an open npy file of `size` bytes, of which only the header is read now."""
    if npy.read_magic(file) == (1, 0):
        shape, _, dtype = npy.read_array_header_1_0(file)
    else:
        shape, _, dtype = npy.read_array_header_2_0(file)
    if dtype.hasobject:
        return Unreadable.because(
            f"{name} holds Python objects, which only unpickling could read, and that can run code",
            hint="if you trust the file, open it with numpy.load(..., allow_pickle=True), and save "
            "each numeric array inside under its own key with numpy.savez",
            shape=shape,
        )
    needed = file.tell() + math.prod(shape) * dtype.itemsize
    if size < needed:
        return Unreadable.because(
            f"cannot read {name}: it is cut, and has {size:,} of its {needed:,} bytes",
            hint="copy or save the file again",
            shape=shape,
        )

    def read(index: tuple[slice, ...]) -> NDArray[Any]:
        return np.array(load()[index])

    return xr.DataArray(lazy_array(shape, dtype, read))
