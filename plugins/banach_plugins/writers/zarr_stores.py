"""Writes a result as a Zarr store."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr

from banach_plugins.writers.portable import blocks, cf_attributes, is_text, portable

#: A stored chunk holds about this much.
_CHUNK_BYTES = 2**22
_METADATA = {"zarr.json", ".zarray", ".zgroup", ".zattrs", ".zmetadata"}


def write(path: Path, result: xr.Dataset) -> None:
    """Save each field and coordinate as an array, in chunks of cases."""
    result = portable(result)
    group = zarr.create_group(path.absolute(), zarr_format=2, attributes=result.attrs)
    arrays = {}
    for name, variable in result.variables.items():
        dtype: Any = str if is_text(variable) else variable.dtype
        attributes = cf_attributes(result, name)
        attributes["_ARRAY_DIMENSIONS"] = list(variable.dims)
        arrays[name] = group.create_array(
            str(name),
            shape=variable.shape,
            dtype=dtype,
            chunks=_chunks(variable, result.attrs.get("case_dimension")),
            fill_value=np.nan if variable.dtype.kind == "f" else None,
            attributes=attributes,
            # With every chunk stored, an absent one shows that the store is cut.
            config={"write_empty_chunks": True},
        )
    for name, index, values in blocks(result):
        arrays[name][index] = values
    zarr.consolidate_metadata(group.store)


def is_store(folder: Path) -> bool:
    """Whether a folder is empty, or a Zarr store with no file in it but metadata and chunks."""
    files = [path for path in folder.rglob("*") if not path.is_dir()]
    if files and not any((folder / name).is_file() for name in _METADATA):
        return False
    return all(path.name in _METADATA or _is_chunk(path, folder) for path in files)


def _is_chunk(path: Path, store: Path) -> bool:
    for folder in path.relative_to(store).parents:
        if (store / folder / ".zarray").is_file() or (store / folder / "zarr.json").is_file():
            key = path.relative_to(store / folder).as_posix()
            return bool(re.fullmatch(r"c|(c[./])?\d+([./]\d+)*", key))
    return False


def _chunks(variable: xr.Variable, cases: str | None) -> tuple[int, ...]:
    sizes = dict(variable.sizes)
    # A case that is too large by itself, such as a long rollout, is cut along its first axis too.
    for dimension in sorted(sizes, key=lambda dimension: dimension != cases)[
        : 1 + (cases in sizes)
    ]:
        size = variable.dtype.itemsize * math.prod(sizes.values())
        sizes[dimension] = max(
            1, min(sizes[dimension], sizes[dimension] * _CHUNK_BYTES // max(1, size))
        )
    return tuple(max(1, size) for size in sizes.values())
