"""Writes a result as a CSV table."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from banach.io import case_chunks
from banach_plugins.readers.table_words import CASE_HEADER, NUMBER, as_literal


def write(path: Path, result: xr.Dataset) -> None:
    """Save a row for each case if the fields are scalars or 1D, and else one for each point.

    The first column names the cases. Units follow a header in square brackets.
    """
    cases = result.attrs.get("case_dimension", "")
    if cases not in result.dims:
        cases = "case"
        result = result.expand_dims(cases).assign_attrs(case_dimension=cases)
    if cases not in result.coords:
        result = result.assign_coords({cases: np.arange(result.sizes[cases])})
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, (_, chunk) in enumerate(case_chunks(result)):
            headers, columns = _columns(chunk, cases)
            table = pd.DataFrame(dict(enumerate(map(_as_cells, columns))))
            literal = [each if NUMBER.fullmatch(each) else as_literal(each) for each in headers]
            table.to_csv(file, header=literal if number == 0 else False, index=False)


def _columns(chunk: xr.Dataset, cases: str) -> tuple[list[str], list[NDArray[Any]]]:
    """The headers, and the values under each."""
    channels = chunk.attrs.get("channel_dimension")
    fields = _fields(chunk, channels)
    axes = list(dict.fromkeys(dim for _, field in fields for dim in field.dims if dim != cases))
    beside = [
        (str(name), coordinate.variable)
        for name, coordinate in chunk.coords.items()
        if name not in chunk.dims and channels not in coordinate.dims
    ]
    # A reader must be able to tell the column of cases from a column of data.
    first = cases if CASE_HEADER.fullmatch(cases) else "case"
    at_points = any(set(coordinate.dims) - {cases} for _, coordinate in beside)
    if len(axes) > 1 or at_points:
        lines = [(str(axis), chunk[axis].variable) for axis in axes]
        named = [(first, chunk[cases].variable), *lines, *beside, *fields]
        sizes = {dim: chunk.sizes[dim] for dim in (cases, *axes)}
    else:
        named = [(first, chunk[cases].variable), *beside, *_spread(chunk, fields, axes)]
        sizes = {cases: chunk.sizes[cases]}
    headers, taken = [], set()
    for name, variable in named:
        while name in taken:
            name += "_"
        taken.add(name)
        units = variable.attrs.get("units")
        headers.append(f"{name} [{units}]" if units else name)
    columns = [each.to_base_variable().set_dims(sizes).values.ravel() for _, each in named]
    return headers, columns


def _fields(chunk: xr.Dataset, channels: str | None) -> list[tuple[str, xr.Variable]]:
    """Each variable with its name or, if it has channels, each of those with a name of its own."""
    is_alone = len(chunk.filter_by_attrs(role="prediction")) == 1
    fields = []
    for key, array in chunk.items():
        name = str(key).removeprefix("*/")
        if channels not in array.dims:
            fields.append((name, array.variable))
            continue
        role = array.attrs.get("role")
        suffix = f"_{role}" if role in ("lower", "upper") else ""
        for number, channel in enumerate(array[channels].values):
            label = f"{name.removesuffix(suffix)}_{channel}"
            if is_alone and isinstance(channel, str):
                label = channel
            fields.append((label + suffix, array.variable.isel({channels: number})))
    return fields


def _spread(
    chunk: xr.Dataset, fields: list[tuple[str, xr.Variable]], axes: list[Hashable]
) -> list[tuple[str, xr.Variable]]:
    """A column for each point of a 1D field. One field alone is headed by its coordinates."""
    is_alone = sum(field.attrs.get("role") == "prediction" for _, field in fields) == 1
    columns = []
    for name, field in fields:
        if not axes or axes[0] not in field.dims:
            columns.append((name, field))
            continue
        for number, place in enumerate(chunk[axes[0]].values):
            header = (
                f"{name} {place!s}" if isinstance(place, str) else f"{name} {axes[0]}={place!s}"
            )
            if is_alone and field.attrs.get("role") == "prediction":
                header = str(place)
            columns.append((header, field.isel({axes[0]: number})))
    return columns


def _as_cells(values: NDArray[Any]) -> Any:
    if values.dtype.kind not in "OSTU":
        return values
    return [as_literal(each) if isinstance(each, str) else each for each in values.tolist()]
