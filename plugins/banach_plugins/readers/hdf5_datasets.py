"""One dataset of an HDF5 file as a labelled array."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from banach import BanachError
from banach.io import Unreadable
from banach_plugins.readers import cf
from banach_plugins.readers.hdf5_storage import absent_source, missing_filter, unwritten_part

#: NetCDF's name for the empty dataset that stands for an axis with no coordinates.
_BARE_AXIS = "This is a netCDF dimension but not a netCDF variable"
#: These attributes link datasets and scales, and are slow to read.
_LINKS = ("DIMENSION_LIST", "REFERENCE_LIST")


def dataset_keys(group: Any, prefix: str = "", above: tuple[Any, ...] = ()) -> Iterator[str]:
    """The path of every dataset and of every link that leads nowhere or to another file."""
    # These calls ask about an item without opening it, which is several times quicker.
    for name in group:
        link = name.encode()
        kind = group.id.links.get_info(link).type
        if kind != h5py.h5l.TYPE_HARD and (kind != h5py.h5l.TYPE_SOFT or group.get(name) is None):
            yield prefix + name
            continue
        item = h5py.h5g.get_objinfo(group.id, link).type
        if item == h5py.h5g.GROUP and group[name] not in (group, *above):
            yield from dataset_keys(group[name], f"{prefix}{name}/", (group, *above))
        elif item == h5py.h5g.DATASET:
            is_named = h5py.h5a.exists(group.id, b"NAME", obj_name=link)
            if not (is_named and _is_bare_axis(group[name])):
                yield prefix + name


def dataset_array(path: Path, file: Any, key: str) -> xr.DataArray:
    """The dataset at `key` in the open `file`, with its dimension scales as coordinates.

    Raises:
        BanachError: If it cannot be read.
    """
    dataset = _opened(path, file, key)
    variable = _variable(path, key, dataset)
    coordinates = {}
    for name, scale in zip(variable.dims, _scales(dataset), strict=True):
        if scale is not None and scale.ndim == 1 and not _is_bare_axis(scale):
            line = _variable(path, scale.name, scale)
            coordinates[str(name)] = xr.Variable([name], line.values, line.attrs)
    for name in variable.encoding["coordinates"]:
        beside = posixpath.join(posixpath.dirname(key), name)
        if isinstance(file.get(beside), h5py.Dataset):
            coordinates.setdefault(name, dataset_variable(path, file, beside))
    return cf.labelled(variable, coordinates)


def dataset_variable(path: Path, file: Any, key: str) -> xr.Variable:
    """The dataset at `key` in the open `file`, decoded and lazy, with no coordinates."""
    return _variable(path, key, _opened(path, file, key))


def _opened(path: Path, file: Any, key: str) -> Any:
    is_external = file.id.links.get_info(key.encode()).type == h5py.h5l.TYPE_EXTERNAL
    dataset = None if is_external else file.get(key)
    if dataset is None:
        raise BanachError(
            f"{key!r} in {path} is a link to another file or to nothing, and is not followed",
            hint="give the file that holds the array",
            key=("file",),
        )
    return dataset


def _variable(path: Path, key: str, dataset: Any) -> xr.Variable:
    attributes = {name: dataset.attrs[name] for name in dataset.attrs if name not in _LINKS}
    fault = _not_an_array(path, key, dataset)
    fault = fault or missing_filter(path, dataset) or absent_source(path, dataset)
    unwritten = _declared_fill(dataset, attributes) if fault is None else None
    if fault is None and unwritten is None:
        fault = unwritten_part(path, dataset)
    if fault is not None:
        raise fault.error
    absolute = os.fsencode(path.absolute())

    def read(index: tuple[slice, ...]) -> NDArray[Any]:
        # Held open, the file could not be written to by its owner.
        # These calls open it in half the time that `h5py.File` takes, which streaming notices.
        with (
            closing(h5py.h5f.open(absolute, h5py.h5f.ACC_RDONLY)) as opened,
            closing(h5py.h5d.open(opened, key.encode())) as stored,
        ):
            return np.asarray(h5py.Dataset(stored, readonly=True)[index])

    dims = _axis_names(dataset, attributes)
    return cf.decoded(dims, dataset.shape, dataset.dtype, read, attributes, unwritten)


def _declared_fill(dataset: Any, attributes: dict[str, Any]) -> Any:
    """The value that HDF5 gives where nothing was written, if it stands for a missing one."""
    if dataset.dtype.kind not in "iuf":
        return None
    fill = dataset.fillvalue
    if fill in (0, 1):
        # These are ordinary data too, and zero is what HDF5 gives where no fill was chosen.
        is_declared = attributes and cf.marks_missing(fill, dataset.dtype, attributes)
        return fill if is_declared else None
    # NetCDF gives every array a fill, but any byte may be data, and integer ids stay integers.
    is_ids = dataset.dtype.kind != "f" and dataset.is_scale
    if (dataset.dtype.itemsize == 1 or is_ids) and "_FillValue" not in attributes:
        return None
    return fill


def _not_an_array(path: Path, key: str, dataset: Any) -> Unreadable | None:
    if dataset.shape is None:
        return Unreadable.because(f"{key!r} in {path} is empty", hint="choose another key")
    if dataset.dtype.kind in "OV" and h5py.check_string_dtype(dataset.dtype) is None:
        return Unreadable.because(
            f"{key!r} in {path} holds lists, records or references, not numbers",
            hint="save it as plain arrays: pad shorter lists with NaN, and store the real and "
            "imaginary parts of complex numbers as two channels",
        )
    return None


def _scales(dataset: Any) -> list[Any]:
    """The dimension scale of each axis, or None. A scale is its own."""
    if dataset.ndim == 1 and dataset.is_scale:
        return [dataset]
    if "DIMENSION_LIST" not in dataset.attrs:
        return [None] * dataset.ndim
    return [axis[0] if len(axis) else None for axis in dataset.dims]


def _axis_names(dataset: Any, attributes: dict[str, Any]) -> list[str | None]:
    """Each axis's label, or else the name of its scale."""
    labels = np.ravel(attributes.get("DIMENSION_LABELS", [""] * dataset.ndim))
    names: list[str | None] = []
    for label, scale in zip(labels, _scales(dataset), strict=True):
        name = cf.text_of(label or "")
        if not name and scale is not None:
            name = posixpath.basename(scale.name)
        names.append(name)
    return names


def _is_bare_axis(dataset: Any) -> bool:
    return "NAME" in dataset.attrs and cf.text_of(dataset.attrs["NAME"]).startswith(_BARE_AXIS)
