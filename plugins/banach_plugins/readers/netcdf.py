import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from banach.io import Entry

#: The NetCDF library is not safe to call from two threads.
_LIBRARY = threading.Lock()


def entries(path: Path) -> dict[str, Entry]:
    with _LIBRARY, netCDF4.Dataset(path.absolute()) as dataset:
        return {key: _entry(path, key, variable) for key, variable in _variables(dataset, "")}


def _variables(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    yield from ((prefix + name, variable) for name, variable in group.variables.items())
    for name, inner in group.groups.items():
        yield from _variables(inner, f"{prefix}{name}/")


def _entry(path: Path, key: str, variable: Any) -> Entry:
    dtype = np.dtype(variable.dtype)
    if dtype.kind in "biuf":
        packed = {"scale_factor", "add_offset"} & set(variable.ncattrs())
        dtype = np.promote_types(dtype, float if packed else np.float32)

    def read(index: tuple[slice, ...]) -> Any:
        with _LIBRARY, netCDF4.Dataset(path.absolute()) as dataset:
            return np.ma.filled(np.ma.asarray(dataset[key][index or ...]).astype(dtype), np.nan)

    return Entry(variable.shape, dtype, read, variable.dimensions)
