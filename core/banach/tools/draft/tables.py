"""Divides a table's columns into a function's values, named quantities and categories."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import final

import pandas as pd
import xarray as xr

from banach.errors import BanachError
from banach.io.axes import role_of
from banach.io.coordinates import as_numbers, only_counts
from banach.io.patterns import natural_order
from banach.io.tables import COLUMN, categories_in, table_array
from banach.tools.draft.coordinates import SPACE_WORDS
from banach.tools.draft.evidence import neighbours_are_unrelated, scales_are_unlike

#: A table of no more columns than this holds named quantities.
_FEWEST_POINTS = 4
#: More numbered columns than this are points, even if neighbours are unrelated.
_MOST_NUMBERED_QUANTITIES = 32
_MOST_CATEGORIES = 20
_ID_HEADER = re.compile(r"(.*[ _.-])?(id|no|nr|index|case|run|sample|row|#)\.?", re.IGNORECASE)


@final
@dataclass
class Columns:
    """How a table's columns are used.

    Attributes:
        parts: Each part's headers, and its values as (sample, channel) or (sample, dim_1).
        notes: What the draft should say of the columns that are categories or are left out.
    """

    parts: list[tuple[tuple[str, ...], xr.DataArray]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def has_headers(table: pd.DataFrame) -> bool:
    return not isinstance(table.columns, pd.RangeIndex)


def matching_headers(table: pd.DataFrame, pattern: str) -> list[str]:
    """The headers that a pattern such as `u_*` stands for."""
    expression = pattern.replace("[", "[[]")
    return [name for name in map(str, table.columns) if fnmatch.fnmatchcase(name, expression)]


def divide(table: pd.DataFrame, headers: Sequence[str], side: str, *, named: bool) -> Columns:
    """Decide what some columns of a table are.

    Args:
        table: The table, with the rows of all its files.
        headers: The columns to look at.
        side: "input" or "output". Only an input can be a category.
        named: Whether the user named each column. Then none is left out, and none is a point.
    """
    columns = Columns()
    used = []
    for header in headers:
        reason = why_unusable(table[header], side, named=named)
        if reason and named:
            raise BanachError(
                f"the column {header!r} cannot be an {side}: {reason}",
                hint="leave it out",
                place=f"--{side}",
            )
        if reason:
            columns.notes.append(f"The column {header!r} is not used: {reason}.")
            continue
        used.append(header)
        if is_text(table[header]):
            columns.notes.append(
                f"The column {header!r} is a category: each of its values is a channel of 0 and 1."
            )
    points = [] if named else _points_among(table, used)
    if points:
        columns.parts.append((tuple(points), _as_function(table, points)))
    quantities = [header for header in used if header not in set(points)]
    if quantities:
        columns.parts.append((tuple(quantities), _as_channels(table, quantities)))
    return columns


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biuf"


def why_unusable(column: pd.Series, side: str, *, named: bool) -> str:
    """Why a column is not data, or an empty text if it is."""
    if is_text(column):
        if side == "output":
            return "it holds text"
        if column.is_unique or (column.nunique() > _MOST_CATEGORIES and not named):
            return f"its text has {column.nunique()} different values, too many for a category"
        return ""
    counts_rows = column.is_unique and bool((column % 1 == 0).all())
    if counts_rows and _ID_HEADER.fullmatch(str(column.name)) and not named:
        return "it numbers the cases"
    return ""


def _points_among(table: pd.DataFrame, headers: list[str]) -> list[str]:
    """The columns that are the values of one function, in the order of their points."""
    numbers = [header for header in headers if not is_text(table[header])]
    coordinates = [header for header in numbers if _is_number(header)]
    if len(coordinates) > 1:
        return coordinates

    families: dict[str, list[str]] = {}
    for header in numbers:
        families.setdefault(re.sub(r"\d+(\.\d+)?", "0", header), []).append(header)
    largest = max(families.values(), key=len, default=[])
    # The days of a year make a family for each month, and are in order as they stand.
    is_numbered = 2 * len(largest) > len(numbers)
    points = sorted(largest, key=natural_order) if is_numbered else numbers
    units = table.attrs.get("units", {})
    if len(points) <= _FEWEST_POINTS or len({units.get(header) for header in points}) > 1:
        return []

    # Points that are taken for quantities give no wrong number, but the reverse would hide the
    # small quantities. So the values must show that they are one function's.
    values = table[points].to_numpy(float)
    if is_numbered and len(points) > _MOST_NUMBERED_QUANTITIES:
        return points
    if scales_are_unlike(values, 1) or neighbours_are_unrelated(values, 1):
        return []
    return points


def _is_number(header: str) -> bool:
    return as_numbers([header]) is not None


def _as_function(table: pd.DataFrame, headers: list[str]) -> xr.DataArray:
    function = xr.DataArray(table[headers].to_numpy(float), dims=("sample", "dim_1"))
    coordinates = as_numbers(headers)
    if coordinates is not None and only_counts(coordinates):
        coordinates = coordinates.astype(int)
    function.coords["dim_1"] = headers if coordinates is None else coordinates
    function.attrs["is_function"] = True
    return function


def _as_channels(table: pd.DataFrame, headers: list[str]) -> xr.DataArray:
    array = table_array(table, headers, categories_in([table], headers))
    return xr.DataArray(array.to_numpy(), {"channel": array[COLUMN].values}, ("sample", "channel"))


def long_form_axes(table: pd.DataFrame, chosen: Sequence[str], *, is_one_case: bool) -> list[str]:
    """The columns of coordinates, if a table has a row for each point and not for each case.

    Args:
        table: The table.
        chosen: The columns that the user named as data.
        is_one_case: Whether the table is one of several files, which may each hold one case.
    """
    names = [str(name) for name in (*table.index.names, *table.columns) if name is not None]
    cases = [name for name in names if role_of(name) == "sample"]
    repeats_cases = bool(cases) and not table.reset_index()[cases[0]].is_unique
    if not (repeats_cases or (is_one_case and not cases and len(table) > _FEWEST_POINTS)):
        return []
    headers = [name for name in table.columns if name not in chosen and not is_text(table[name])]
    return [name for name in headers if name.lower() in SPACE_WORDS]
