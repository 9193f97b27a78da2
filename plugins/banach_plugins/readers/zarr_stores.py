"""Zarr stores of version 2 or 3, whether xarray wrote them or not."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr
from xarray.backends.zarr import FillValueCoder

from banach import BanachError
from banach.io import Entry, LazyEntries
from banach_plugins.readers import cf

#: The files that describe an array or a group.
METADATA_FILES = ("zarr.json", ".zarray", ".zgroup")


def entries(path: Path) -> Mapping[str, Entry]:
    """Every array by its path in the store. A store that is one array has the key ""."""
    if not any((path / name).is_file() for name in METADATA_FILES):
        raise BanachError(
            f"cannot read {path}: it is not a Zarr store, since it has no zarr.json or .zgroup",
            hint="give the store's top folder, and copy its hidden files along with the others",
            key=("file",),
        )
    described = dict(_arrays(path, ""))

    @cache
    def find(key: str) -> xr.Variable | None:
        return _variable(path, key, described[key]) if key in described else None

    return LazyEntries({key: partial(cf.with_coordinates, key, find) for key in described})


def _arrays(folder: Path, key: str) -> Iterator[tuple[str, Path]]:
    """Each array's key and metadata file. Consolidated metadata may be stale, and are not used."""
    if (folder / ".zarray").is_file():
        yield key, folder / ".zarray"
    elif (folder / "zarr.json").is_file() and not _is_group(folder / "zarr.json"):
        yield key, folder / "zarr.json"
    else:
        for inner in sorted(folder.iterdir()):
            if inner.is_dir() and not inner.is_symlink():
                yield from _arrays(inner, f"{key}/{inner.name}".lstrip("/"))


def _is_group(metadata: Path) -> bool:
    try:
        return bool(json.loads(metadata.read_bytes())["node_type"] == "group")
    except (ValueError, KeyError):
        return False  # reported when someone asks for this array


def _variable(path: Path, key: str, metadata: Path) -> xr.Variable:
    name = f"{key!r} in {path}" if key else str(path)
    description = json.loads(metadata.read_bytes())
    codecs = [description.get(field) for field in ("filters", "compressor", "codecs")]
    if "pickle" in json.dumps(codecs).lower():
        raise BanachError(
            f"{name} holds Python objects, which only unpickling could read, and that can run code",
            hint="save it as an array of numbers",
            key=("file",),
        )
    version: Any = 2 if metadata.name == ".zarray" else 3
    array = zarr.open_array(metadata.parent.absolute(), mode="r", zarr_format=version)
    attributes: dict[str, Any] = dict(array.attrs)
    dims = description.get("dimension_names") or attributes.get("_ARRAY_DIMENSIONS")
    fill = array.fill_value
    if isinstance(attributes.get("_FillValue"), str) and array.dtype.kind == "f":
        attributes["_FillValue"] = _float_fill(attributes["_FillValue"], array.dtype)
    # In version 2, xarray keeps `_FillValue` as the store's fill. But zero is also Zarr's default.
    is_declared = fill is not None and (fill != 0 or "scale_factor" in attributes)
    if version == 2 and dims is not None and is_declared:
        attributes.setdefault("_FillValue", fill)
    if array.dtype.kind in "iuf" and array.size:
        _check_chunks(name, array, metadata.parent, attributes)

    def read(index: tuple[slice, ...]) -> Any:
        return np.asarray(array[index])

    return cf.decoded(dims or [None] * array.ndim, array.shape, array.dtype, read, attributes)


def _float_fill(text: str, dtype: np.dtype[Any]) -> Any:
    """A fill that is written out, or else in the base64 form that xarray writes in version 3."""
    try:
        return float(text)
    except ValueError:
        return FillValueCoder.decode(text, dtype)


def _check_chunks(name: str, array: Any, folder: Path, attributes: dict[str, Any]) -> None:
    """Refuse an array whose absent chunks would be read as data.

    Zarr also leaves out a chunk in which every value equals the fill, such as a region of zeros.
    So only what looks like an unfinished run is refused: an array of floats with nothing stored
    for some entries of its first axis, or for the last entries of another.
    """
    fill = array.fill_value
    if fill is not None and cf.marks_missing(fill, array.dtype, attributes):
        return
    stored = np.zeros(-(-np.array(array.shape, int) // (array.shards or array.chunks)), bool)
    if stored.ndim == 0:
        return
    for file in folder.rglob("*"):
        chunk = file.relative_to(folder).as_posix()
        if re.fullmatch(r"(c[./])?\d+([./]\d+)*", chunk) and file.is_file():
            place = tuple(map(int, re.findall(r"\d+", chunk)))
            if len(place) == stored.ndim and np.less(place, stored.shape).all():
                stored[place] = True
    if stored.all():
        return
    if fill is not None:
        is_measured = array.dtype.kind == "f" or "scale_factor" in attributes
        lacks_first = not stored.reshape(len(stored), -1).any(axis=1).all()
        lacks_last = any(not stored.take(-1, axis).any() for axis in range(stored.ndim))
        if not is_measured or stored.shape == (1,) or not (lacks_first or lacks_last):
            return
    raise BanachError(
        f"{name} is unfinished: {np.sum(~stored):,} of its {stored.size:,} chunks are absent",
        hint=f"finish writing or copying it; if those values really are all {fill or 0}, save it "
        "with write_empty_chunks=True",
        key=("file",),
    )
