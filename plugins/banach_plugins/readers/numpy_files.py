from functools import cache
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from banach.io import Entry


def entries(path: Path) -> dict[str, Entry]:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            # Mapped afresh for each read, the pages of a large file do not pile up in memory.
            return {"": _entry(file, path.name, lambda: np.load(path, mmap_mode="r"))}
    with ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        return {key: _member(path, archive, key) for key in keys}


def _member(path: Path, archive: ZipFile, key: str) -> Entry:
    @cache
    def load() -> Any:
        with np.load(path, allow_pickle=False) as arrays:
            return arrays[key]

    with archive.open(f"{key}.npy") as file:
        return _entry(file, f"{key!r} in {path.name}", load)


def _entry(file: IO[bytes], name: str, load: Any) -> Entry:
    first_version = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        return Entry.refused(
            f"{name} holds Python objects, which only unpickling could read, and that can run code",
            hint="if you trust the file, open it with numpy.load(..., allow_pickle=True), and save "
            "each numeric array inside under its own key with numpy.savez",
            shape=shape,
        )
    return Entry(shape, dtype, lambda index: np.array(load()[index]))
