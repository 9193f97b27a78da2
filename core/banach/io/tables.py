"""Turns a table into a labelled array."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from banach.errors import BanachError, suggest
from banach.io.axes import role_of

ROW, COLUMN = "row", "column"

#: A text column with more values than this holds names or notes, not a category.
_MOST_CATEGORIES = 64

Categories = Mapping[str, Sequence[str]]


def text_columns(frame: pd.DataFrame) -> list[str]:
    return [str(name) for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]


def categories_in(
    frames: Sequence[pd.DataFrame], columns: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """The sorted values of each text column among `columns`."""
    categories = {}
    for name in columns:
        tables = [
            frame.reset_index() if frame.index.name == name and name not in frame else frame
            for frame in frames
        ]
        holders = [frame for frame in tables if name in text_columns(frame)]
        if not holders:
            continue
        values = sorted({value for frame in holders for value in _text_of(frame, name)})
        if len(values) > _MOST_CATEGORIES:
            raise BanachError(
                f"the column {name!r} holds text with {len(values)} different values, such as "
                f"{values[0]!r}, and a category may have {_MOST_CATEGORIES}",
                hint="leave the column out, or make it numbers",
                key=("columns",),
            )
        categories[name] = tuple(values)
    return categories


def table_array(
    frame: pd.DataFrame, columns: Sequence[str] | None = None, categories: Categories | None = None
) -> xr.DataArray:
    """A table as an array of shape (row, column), labelled by any case names and headers.

    Args:
        frame: The table.
        columns: The headers of the columns to take. By default, those of numbers and `categories`.
        categories: The values of each text column. Each becomes a column of zeros and ones, with
            a header such as `material=steel`.
    """
    categories = categories or {}
    has_headers = not isinstance(frame.columns, pd.RangeIndex)
    frame = frame.rename(columns=str)
    if frame.index.name in {*categories, *(columns or ())} - set(frame.columns):
        frame = frame.reset_index()  # it was taken for the cases' names, but it is data
    if columns is None:
        unused = set(text_columns(frame)) - set(categories)
        columns = [name for name in frame.columns if name not in unused]
    values: dict[str, pd.Series] = {}
    for name in columns:
        if name not in frame.columns:
            hint = suggest(name, frame.columns[:40], "columns")
            raise BanachError(f"the table has no column {name!r}", hint=hint, key=("columns",))
        if list(frame.columns).count(name) > 1:
            raise BanachError(f"several columns are named {name!r}", hint="rename one of them")
        if name in categories:
            values |= _indicators(_text_of(frame, name), name, categories[name])
        elif frame[name].dtype.kind in "biuf":
            values[name] = frame[name]
        else:
            message = f"expected numbers in the column {name!r}, found text"
            raise BanachError(message, hint="write numbers with no units or notes")
    numbers = pd.DataFrame(values, frame.index).to_numpy(float, na_value=np.nan)
    row = str(frame.index.name) if role_of(str(frame.index.name)) == "sample" else ROW
    array = xr.DataArray(numbers, dims=(row, COLUMN))
    if has_headers:
        units = frame.attrs.get("units", {})
        array.coords[COLUMN] = list(values)
        array.coords["units"] = COLUMN, [units.get(name, "") for name in values]
    if _has_case_names(frame):
        array.coords[row] = frame.index.to_flat_index().map(_joined).to_numpy()
    return array


def is_long_form(frame: pd.DataFrame, axes: Sequence[str]) -> bool:
    """Whether the table has a row for each point, with its coordinates in columns."""
    return bool(axes) and set(axes) <= {*frame.columns, *frame.index.names}


def long_form_array(
    frame: pd.DataFrame, axes: Sequence[str], columns: Sequence[str] | None
) -> xr.DataArray:
    """A table with a row for each case and grid point, as an array (case, *axes, channel)."""
    units = frame.attrs.get("units", {})
    frame = frame.reset_index(drop=not any(frame.index.names))
    others = [name for name in frame.columns if name not in (columns or ())]
    counters = [name for name in others if role_of(str(name)) in ("sample", "time")]
    dimensions = list(dict.fromkeys([*counters, *axes]))
    indexed = frame.set_index(dimensions)
    if indexed.index.has_duplicates:
        raise BanachError(
            f"the table has several rows for {', '.join(dimensions)} = "
            f"{indexed.index[indexed.index.duplicated()][0]}",
            hint="give it one row for each case and point, with the cases in a column named case",
        )
    if len(indexed) != np.prod([frame[name].nunique() for name in dimensions], dtype=float):
        raise BanachError(
            "the table's rows do not fill a grid for every case",
            hint="add the rows that are missing; for scattered values, give `points`",
        )
    indexed.attrs["units"] = units
    flat = table_array(indexed.reset_index(drop=True), columns)
    numbers = pd.DataFrame(flat.values, indexed.index, flat[COLUMN].values)
    array = xr.Dataset.from_dataframe(numbers).to_dataarray("channel").transpose(..., "channel")
    array.coords["units"] = "channel", flat["units"].values
    for name in axes:
        array[name].attrs["units"] = units.get(name, "")
    # Cases keep the order in which they first appear.
    return array.sel({name: frame[name].unique() for name in counters})


def _has_case_names(frame: pd.DataFrame) -> bool:
    return any(frame.index.names) or not isinstance(frame.index, pd.RangeIndex)


def _joined(label: object) -> object:
    return "/".join(map(str, label)) if isinstance(label, tuple) else label


def _text_of(frame: pd.DataFrame, name: str) -> pd.Series:
    if frame[name].isna().any():
        row = frame.index[frame[name].isna()][0]
        message = f"the column {name!r} has no value in the row {row!r}"
        raise BanachError(message, hint="fill it in")
    return frame[name].astype(str).str.strip()


def _indicators(text: pd.Series, name: str, known: Sequence[str]) -> dict[str, pd.Series]:
    unknown = text[~text.isin(known)]
    if len(unknown):
        raise BanachError(
            f"the column {name!r} holds {unknown.iloc[0]!r}, which the training data never had",
            hint=suggest(unknown.iloc[0], known, "known values"),
        )
    return {f"{name}={value}": text == value for value in known}
