"""What a file holds: the logic of `banach inspect`."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, final

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from banach.errors import BanachError
from banach.geometry.cells import CellMesh
from banach.io.entries import entries_in, listed_keys
from banach.io.roles import Unreadable
from banach.io.screening import likely_fill_value

#: An array's figures are taken from at most this many of its values.
_MOST_VALUES = 2**24
#: The arrays of more groups than this are shown only together, as `*/name`.
_MOST_GROUPS = 4


@final
@dataclass(frozen=True)
class Coordinate:
    """The labels that a file gives to the entries along one axis.

    Attributes:
        first: The first label: a number, or a name.
        last: The last label.
        units: The units that the file declares, if any.
        periodic: Whether the file declares the axis periodic, or None if it does not say.
    """

    first: float | str | None
    last: float | str | None
    units: str | None = None
    periodic: bool | None = None


@final
@dataclass(frozen=True)
class Description:
    """One array, one table, or one column of a table.

    Attributes:
        key: What a spec or a command calls it.
        shape: Its shape.
        axes: Its axes' names, if the file names any.
        dtype: The type of its values.
        least: Its least finite value.
        greatest: Its greatest finite value.
        missing: The share of its values that are missing or not finite.
        note: What else a user should know, such as why it cannot be read.
        units: The units that the file declares, if any.
        coordinates: The coordinates that the file declares, by name.
        columns: A table's headers.
        column_of: For a column, the key of its table.
        likely_fill: A value that probably stands for a missing one, but is not declared as such.
    """

    key: str
    shape: tuple[int, ...]
    axes: tuple[str, ...] | None
    dtype: str
    least: float | None = None
    greatest: float | None = None
    missing: float | None = None
    note: str = ""
    units: str | None = None
    coordinates: Mapping[str, Coordinate] = field(default_factory=dict)
    columns: tuple[str, ...] | None = None
    column_of: str | None = None
    likely_fill: float | None = None


def inspect(path: Path) -> list[Description]:
    """Describe every array and table in a file, and each column that has a header."""
    found = entries_in(path)
    # A few groups, such as `train` and `test`, may well be wanted one by one.
    groups = {key.partition("/")[0] for key in found if "/" in key} - {"*"}
    keys = list(found) if len(groups) <= _MOST_GROUPS else listed_keys(found)
    entries = {key: found[key] for key in keys}
    # For each length, how many entries have an axis that long.
    lengths = Counter(size for entry in entries.values() for size in set(entry.shape))
    descriptions = []
    columns: dict[str, Description] = {}
    for key, entry in entries.items():
        if isinstance(entry, Unreadable):
            descriptions.append(_unreadable(key, entry))
        elif isinstance(entry, pd.DataFrame):
            descriptions.append(_table(key, entry))
            for column in _columns(key, entry):
                columns.setdefault(column.key, column)
        else:
            is_shared = len(entries) == 1 or lengths[max(entry.shape, default=0)] > 1
            try:
                descriptions.append(_array(key, entry, may_be_points=is_shared))
            except BanachError as error:
                descriptions.append(_unreadable(key, Unreadable(error, entry.shape)))
    return [*descriptions, *columns.values()]


def _unreadable(key: str, entry: Unreadable) -> Description:
    note = f"{entry.error.message}; {entry.error.hint}"
    return Description(key, entry.shape, None, "object", note=note)


def _array(key: str, array: xr.DataArray, *, may_be_points: bool) -> Description:
    axes = tuple(map(str, array.dims))
    is_named = not all(name.startswith("dim_") for name in axes)
    described = Description(
        key,
        array.shape,
        axes if is_named else None,
        "text" if array.dtype.kind in "OSTU" else str(array.dtype),
        units=array.attrs.get("units"),
        coordinates={
            str(name): _coordinate(line.values, line.attrs)
            for name, line in array.coords.items()
            if line.ndim == 1 and line.size
        },
    )
    if array.dtype.kind not in "biuf" or not array.size:
        return replace(described, note="no real numbers")
    shape = list(array.shape)
    while math.prod(shape) > _MOST_VALUES:
        shape[shape.index(max(shape))] //= 2
    values = array.variable[tuple(slice(size) for size in shape)].values
    notes = []
    if values.shape != array.shape:
        notes.append(f"figures are of the first {' x '.join(map(str, shape))}")
    if key == "mesh" and "mesh" in array.attrs:
        notes += _mesh_notes(array.attrs["mesh"])
    if array.attrs.get("padded"):
        notes.append("the runs differ in length, and are padded with NaN")
    spacing = _spacing(values)
    is_points = array.dtype.kind == "f" and array.ndim == 2 and min(shape) in (2, 3)
    if spacing:
        notes.append(f"coordinates, {spacing} spaced")
    elif is_points and may_be_points and not is_named and max(shape) > 4:
        notes.append(f"may be the coordinates of {max(array.shape)} points")
    return _with_figures(described, values, notes)


def _mesh_notes(mesh: CellMesh) -> list[str]:
    counts: Counter[str] = Counter()
    for kind, cells in mesh.blocks:
        counts[kind] += len(cells)
    notes = ["cells: " + ", ".join(f"{count} {kind}" for kind, count in counts.items())]
    return [*notes, f"tags: {', '.join(mesh.tags)}"] if mesh.tags else notes


def _table(key: str, table: pd.DataFrame) -> Description:
    has_headers = not isinstance(table.columns, pd.RangeIndex)
    described = Description(
        key, table.shape, None, "float64", columns=tuple(table.columns) if has_headers else None
    )
    notes = ["a table" if has_headers else "a table with no headers"]
    if table.index.name is not None:
        ids = {str(table.index.name): _coordinate(table.index.to_numpy(), {})}
        described = replace(described, coordinates=ids)
        if not table.index.is_unique:
            notes.append("some cases have several rows")
    return _with_figures(described, table.select_dtypes("number").to_numpy(float), notes)


def _columns(key: str, table: pd.DataFrame) -> Iterator[Description]:
    if isinstance(table.columns, pd.RangeIndex):
        return
    for name, column in table.items():
        units = table.attrs.get("units", {}).get(name)
        described = Description(
            str(name), column.shape, None, str(column.dtype), units=units, column_of=key
        )
        if column.dtype.kind in "biuf":
            yield _with_figures(described, column.to_numpy(), [])
        else:
            words = column.dropna().unique().tolist()
            shown = ", ".join(words[:5] if len(words) <= 5 else [*words[:4], "..."])
            note = f"{len(words)} different: {shown}"
            yield replace(described, dtype="text", missing=float(column.isna().mean()), note=note)


def _with_figures(described: Description, values: NDArray[Any], notes: list[str]) -> Description:
    """A description with the range of `values`, their share that is missing, and the notes."""
    finite = values[np.isfinite(values)]
    if values.size:
        described = replace(described, missing=1 - finite.size / values.size)
    if finite.size:
        fill = likely_fill_value(values) if values.dtype.kind != "b" else None
        least, greatest = float(finite.min()), float(finite.max())
        described = replace(described, least=least, greatest=greatest, likely_fill=fill)
        if fill is not None:
            notes = [*notes, f"{fill:g} is likely a fill value: give the array `missing: {fill:g}`"]
    return replace(described, note="; ".join(notes))


def _coordinate(labels: NDArray[Any], attributes: Mapping[Any, Any]) -> Coordinate:
    ends: list[float | str | None] = []
    for label in labels[[0, -1]].tolist():
        if isinstance(label, int | float):
            ends.append(label if math.isfinite(label) else None)
        else:
            ends.append(str(label))
    return Coordinate(ends[0], ends[1], attributes.get("units"), attributes.get("periodic"))


def _spacing(values: NDArray[Any]) -> str:
    """How the values are spaced, if they are one vector that only rises or only falls."""
    if not 2 < values.size == max(values.shape, default=0):
        return ""
    with np.errstate(invalid="ignore"):
        steps = np.diff(values.astype(float).ravel())
    if not ((steps > 0).all() or (steps < 0).all()):
        return ""
    return "evenly" if np.allclose(steps, steps.mean(), rtol=1e-2, atol=0) else "unevenly"
