"""Brings a result into the names, types and parts that every format can store."""

import re
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.conventions import encode_cf_variable

from banach.io import result_chunks
from banach_plugins.readers.saved_labels import LABELS_KEY

_RESERVED = (LABELS_KEY, "zarr.json")


def plain_name(name: str) -> str:
    """A name that is legal in NetCDF, HDF5, Zarr and npz: `*/u` becomes `u`, and `a/b` `a_b`."""
    name = re.sub(r"[^\w.+@() -]", "_", name.removeprefix("*/"))
    return re.sub(r"^[\W_]+", "", name)[:60].rstrip(". ") or "values"


def portable(result: xr.Dataset, legal: Callable[[str], str] = plain_name) -> xr.Dataset:
    """`result` with legal and distinct names, plain attributes, and coordinates of plain types.

    A variable whose name had to change keeps the old one in the attribute `original_name`.

    Args:
        result: What is to be written. Its variables stay lazy.
        legal: Gives the nearest name that the format allows.
    """
    wanted: dict[Hashable, str] = {}
    for name in (*result.dims, *result.variables):
        wanted[name] = legal(str(name))
        if name in result.coords and name not in result.dims:
            # CF lists such coordinates with spaces between them.
            wanted[name] = wanted[name].replace(" ", "_")
    # Names that are legal already have the first claim.
    names: dict[Hashable, str] = {
        old: new for old, new in wanted.items() if old == new and new not in _RESERVED
    }
    for old, new in wanted.items():
        candidate, number = new, 1
        while old not in names and candidate in (*names.values(), *_RESERVED):
            number += 1
            candidate = f"{new}_{number}"
        names.setdefault(old, candidate)

    fields, coordinates = {}, {}
    for name, variable in result.variables.items():
        if name in result.coords:
            variable = _plain_coordinate(variable)
        variable = variable.copy(deep=False)
        variable.dims = tuple(names[dim] for dim in variable.dims)
        variable.attrs = _plain_attributes(variable.attrs)
        if names[name] != name:
            variable.attrs["original_name"] = str(name)
        if name in result.coords:
            coordinates[names[name]] = variable
        else:
            fields[names[name]] = variable
    attributes = _plain_attributes(result.attrs)
    for key in ("case_dimension", "channel_dimension"):
        if attributes.get(key) in names:
            attributes[key] = names[attributes[key]]
    return xr.Dataset(fields, coordinates, attributes)


def cf_attributes(result: xr.Dataset, name: Any) -> dict[str, Any]:
    """A variable's attributes for a format that follows CF, which has no true and false."""
    attributes = {}
    for key, value in result.variables[name].attrs.items():
        attributes[key] = str(value).lower() if isinstance(value, bool) else value
    others = [str(each) for each in result[name].coords if each not in result.dims]
    if others and name in result.data_vars:
        attributes["coordinates"] = " ".join(others)
    return attributes


def blocks(result: xr.Dataset) -> Iterator[tuple[Any, tuple[slice, ...], NDArray[Any]]]:
    """All of a result's values in blocks that fit in memory, each with its name and its place."""
    for parts, chunk in result_chunks(result):
        for name, variable in chunk.variables.items():
            # A variable that lacks an axis is given with that axis's first part alone.
            if not any(part.start for dim, part in parts.items() if dim not in variable.dims):
                index = tuple(parts.get(dim, slice(None)) for dim in variable.dims)
                yield name, index, variable.values


def is_text(variable: xr.Variable) -> bool:
    """Whether the variable holds names and not numbers."""
    return variable.dtype.kind in "OSTU"


def _plain_coordinate(coordinate: xr.Variable) -> xr.Variable:
    """Dates as numbers with `units`, and Python objects as numbers or text."""
    coordinate = coordinate.to_base_variable()
    if coordinate.dtype.kind in "mM":
        return encode_cf_variable(coordinate)
    if not is_text(coordinate):
        return coordinate
    values = np.array(coordinate.values.tolist())
    if values.dtype.kind not in "biuf":
        values = values.astype(str)
    return xr.Variable(coordinate.dims, values, coordinate.attrs)


def _plain_attributes(attributes: dict[Any, Any]) -> dict[str, Any]:
    plain = {}
    for key, value in attributes.items():
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str | int | float) and value != "":
            plain[str(key)] = value
    return plain
