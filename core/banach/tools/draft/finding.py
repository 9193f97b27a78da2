"""Finds the arrays and columns that a user named."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import final

import pandas as pd
import xarray as xr

from banach.errors import BanachError
from banach.io.entries import check_real, entries_in, find_entry, listed_keys
from banach.io.patterns import files_of
from banach.io.tables import long_form_array, text_columns
from banach.tools.draft import tables
from banach.tools.draft.arrays import Array
from banach.tools.draft.request import Files, Request, SideRequest


@final
@dataclass
class Found:
    """The arrays of one side, and what the draft should say of how they were chosen."""

    arrays: list[Array] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_arrays(side: str, file: Files, request: Request) -> Found:
    """Open the arrays of the "input" or the "output", without reading their values."""
    asked: SideRequest = getattr(request, side)
    first = files_of(file)[0]
    entries = entries_in(first)
    holds_table = any(isinstance(entries[key], pd.DataFrame) for key in listed_keys(entries)[:1])
    try:
        if holds_table:
            found = _in_table(side, file, asked.keys)
        else:
            found = Found([_in_file(side, file, key) for key in asked.keys or [None]])
    except BanachError as error:
        if error.key == ("key",):
            error.key, error.place = (), f"--{side}"
        raise
    taken = frozenset({*request.input.keys, *request.output.keys})
    orders = _stated_orders(side, found.arrays, asked)
    found.arrays = [
        replace(array, stated_axes=order, taken=taken)
        for array, order in zip(found.arrays, orders, strict=True)
    ]
    return found


def _in_file(side: str, file: Files, key: str | None) -> Array:
    data = find_entry(files_of(file)[0], key)
    check_real(data)
    if not data.size:
        raise BanachError(f"the {side} has the shape {data.shape}, and so no values")
    return Array(side, file, key, xr.DataArray(data))


def _in_table(side: str, file: Files, keys: tuple[str, ...]) -> Found:
    files = files_of(file)
    entries = entries_in(files[0])
    table_key = next((key for key in keys if key in entries), None)
    selections = [key for key in keys if key not in entries]
    if table_key is None and selections:
        table_key = key_for_all_columns(files[0])
    each = [_table(path, table_key) for path in files]
    first = each[0]
    if not tables.has_headers(first) and not selections:
        check_real(first)
        data = xr.DataArray(first.to_numpy(float))
        if first.index.name:
            data = data.rename(dim_0="sample")
        return Found([Array(side, file, table_key, data, is_table=True)])

    table = pd.concat(each)
    table.attrs = first.attrs
    axes = tables.long_form_axes(first, selections, is_one_case=len(files) > 1)
    if axes:
        return Found([_in_long_table(side, file, table_key, first, axes, selections)])
    found = Found()
    for headers, named in _selected(side, file, table, selections):
        columns = tables.divide(table, headers, side, named=named)
        found.notes += columns.notes
        for used, data in columns.parts:
            is_whole = not selections and set(used) == set(table.columns)
            is_whole = is_whole and not text_columns(table)
            if len(files) > 1 and not table.index.name:
                # Each file may be one sample, whose rows are its points.
                data = data[: len(first)].rename(sample="dim_0")
            array = Array(side, file, table_key, data, None if is_whole else used, is_table=True)
            found.arrays.append(array)
    if not found.arrays:
        raise BanachError(
            f"{files[0]} has no column that can be an {side}. {' '.join(found.notes)}",
            hint="give a table with numbers",
        )
    return found


def key_for_all_columns(path: Path) -> str | None:
    """A table whose first column may be an index needs a key. Its first reading has them all."""
    try:
        find_entry(path)
    except BanachError as error:
        if error.key != ("key",):
            raise
        return next(iter(entries_in(path)))
    return None


def _table(path: Path, key: str | None) -> pd.DataFrame:
    table = find_entry(path, key)
    if not isinstance(table, pd.DataFrame):
        raise BanachError(f"expected a table in {path}, as in the first file, found an array")
    return table


def _in_long_table(
    side: str, file: Files, key: str | None, table: pd.DataFrame, axes: list[str], keys: list[str]
) -> Array:
    """Some columns of a table that has a row for each case and point, as functions on a grid."""
    columns = tuple(name for group, _ in _selected(side, file, table, keys) for name in group)
    data = long_form_array(table, axes, columns if keys else None)
    return Array(side, file, key, data, columns if keys else None, is_table=True)


def _selected(
    side: str, file: Files, table: pd.DataFrame, selections: list[str]
) -> list[tuple[list[str], bool]]:
    """Groups of headers, each with whether the user named its columns one by one."""
    if not selections:
        return [(list(table.columns), False)]
    groups, named = [], []
    for selection in selections:
        matching = tables.matching_headers(table, selection)
        if matching and selection not in matching:
            groups.append((matching, False))
            continue
        (header,) = _table(files_of(file)[0], selection).columns
        if header not in table.columns:
            raise BanachError(
                f"the column {selection!r} names the cases, and so is not data",
                hint="leave it out",
                place=f"--{side}",
            )
        named.append(header)
    return [*groups, (named, True)] if named else groups


def _stated_orders(
    side: str, arrays: list[Array], asked: SideRequest
) -> list[tuple[str, ...] | None]:
    """The order of axes that the user gave for each array."""
    place = f"--{side}-axes"
    for order in asked.axes:
        if len(set(order)) < len(order) or not all(order):
            message = f"expected a different name for each axis, found {','.join(order)}"
            raise BanachError(message, place=place)
    if not asked.axes:
        return [None] * len(arrays)
    orders = asked.axes
    if len(orders) == 1 and len({array.shape for array in arrays}) == 1:
        orders *= len(arrays)
    if [len(order) for order in orders] != [array.data.ndim for array in arrays]:
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise BanachError(
            f"expected a name for each axis of the shape {shapes}",
            hint=f"give {place} once for each --{side}, in the same order" if arrays[1:] else "",
            place=place,
        )
    return [_with_own_names(order, array) for order, array in zip(orders, arrays, strict=True)]


def _with_own_names(order: tuple[str, ...], array: Array) -> tuple[str, ...]:
    """An axis that the file calls by one of the names keeps it, wherever the list has it."""
    rest = iter(name for name in order if name not in array.data.dims)
    return tuple(str(name) if name in order else next(rest) for name in array.data.dims)
