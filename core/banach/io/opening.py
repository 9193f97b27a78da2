"""A user's arrays, from files or from Python, with their labels and not yet read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, final

import numpy as np
import pandas as pd
import xarray as xr

from banach.components.arrays import KnownArray, StoredArray
from banach.errors import BanachError
from banach.io.entries import choose_entry, entries_in
from banach.io.patterns import case_name, files_of, is_pattern
from banach.io.roles import Entry
from banach.io.tables import categories_in, table_array
from banach.spaces.types import Field


@final
@dataclass(frozen=True)
class Piece:
    """The share of an array that is in one file.

    Attributes:
        content: The labelled array or table.
        file: Its file, unless it came from Python.
        case: The name that the file gives to the cases in it, if it is one of several files.
        neighbours: The other entries of its file, which may hold its coordinates.
    """

    content: xr.DataArray | pd.DataFrame
    file: Path | None = None
    case: str | None = None
    neighbours: Mapping[str, Entry] = field(default_factory=dict)

    def __str__(self) -> str:
        return str(self.file or "the array")


@final
@dataclass(frozen=True)
class LabelledArray:
    """One array in one or more pieces, with what the user said of it.

    The settings are those of a `StoredArray`. `is_pattern` says whether a pattern found the files.
    """

    pieces: Sequence[Piece]
    name: str = ""
    axes: Sequence[str] | None = None
    select: Mapping[str, int | str] = field(default_factory=dict)
    missing: float | None = None
    columns: Sequence[str] | None = None
    coordinates: Mapping[str, str] = field(default_factory=dict)
    is_pattern: bool = False

    @classmethod
    def in_files(cls, file: Path | Sequence[Path], key: str | None = None, **settings: Any) -> Self:
        """The array `key` in a file, a pattern, or a list of either."""
        pieces = []
        names = [file] if isinstance(file, Path) else list(file)
        for name in names:
            for path in files_of(name):
                entries = entries_in(path)
                content = choose_entry(entries, path, key)
                if isinstance(content, pd.DataFrame) and key is not None and key not in entries:
                    content = _column(content)
                case = case_name(name, path) if is_pattern(name) or len(names) > 1 else None
                pieces.append(Piece(content, path, case, entries))
        first = pieces[0].content
        own_name = first.name if isinstance(first, xr.DataArray) else None
        return cls(
            pieces, str(own_name or key or ""), is_pattern=all(map(is_pattern, names)), **settings
        )

    @classmethod
    def stored(cls, array: StoredArray | KnownArray) -> Self:
        """The array that a spec names."""
        settings = {name: value for name, value in array if name in StoredArray.model_fields}
        settings.pop("points", None)
        return cls.in_files(**settings)

    @classmethod
    def of(cls, data: Any, name: str = "", axes: Sequence[str] | None = None) -> Self:
        """A NumPy or JAX array, an xarray DataArray, or a pandas DataFrame or Series."""
        if isinstance(data, xr.Dataset):
            hint = 'take one of its variables, or join the runs with xarray.concat(runs, "run")'
            raise BanachError("expected one array, found a Dataset", hint=hint)
        if isinstance(data, pd.Series):
            data = _series(data)
        if isinstance(data, xr.DataArray):
            name = name or str(data.name or "")
        elif not isinstance(data, pd.DataFrame):
            data = xr.DataArray(np.asarray(data))
        return cls([Piece(data)], name, axes)


def is_labelled(data: object) -> bool:
    """Whether some Python data are, or hold, xarray or pandas objects."""
    if isinstance(data, Mapping) and not isinstance(data, xr.Dataset):
        data = list(data.values())
    if isinstance(data, list | tuple):
        return any(map(is_labelled, data))
    return isinstance(data, xr.Dataset | xr.DataArray | pd.DataFrame | pd.Series)


def arrays_in(
    data: Any, choices: Sequence[Sequence[str]] = (), axes: Sequence[str] | None = None
) -> list[LabelledArray]:
    """The arrays in some Python data, whose channels are to be joined.

    Args:
        data: One array or table, a list of labelled ones, or a Dataset or dict of named ones.
        choices: Lists of names. From a Dataset or dict the first list that it holds is taken, and
            if it holds none, everything.
        axes: The order of each array's axes, if its labels do not say.
    """
    if isinstance(data, Mapping):
        held = (names for names in choices if names and all(name in data for name in names))
        chosen = next(held, list(data))
        if not chosen:
            raise BanachError("expected at least one array, found none")
        return [LabelledArray.of(data[name], str(name), axes) for name in chosen]
    if isinstance(data, list | tuple) and is_labelled(data):
        return [LabelledArray.of(each, axes=axes) for each in data]
    return [LabelledArray.of(data, axes=axes)]


def open_array(array: StoredArray) -> list[xr.DataArray]:
    """A spec's array in each of its files, not yet read. A table has the axes (row, column)."""
    contents = [piece.content for piece in LabelledArray.stored(array).pieces]
    frames = [each for each in contents if isinstance(each, pd.DataFrame)]
    categories = categories_in(frames, array.columns or ())
    return [
        table_array(each, array.columns, categories) if isinstance(each, pd.DataFrame) else each
        for each in contents
    ]


def _column(frame: pd.DataFrame) -> xr.DataArray | pd.DataFrame:
    """A table's only column as a vector. One of text stays a table, and may be a category."""
    array = table_array(frame)
    if not array.size:
        return frame
    column = array.isel(column=0, drop=True).rename(frame.columns[0])
    return column.assign_attrs(units=frame.attrs.get("units", {}).get(frame.columns[0], ""))


def _series(series: pd.Series) -> xr.DataArray | pd.DataFrame:
    """A row of a table if its labels are headers, and otherwise a column."""
    if series.index.name is None and series.index.inferred_type == "string":
        return series.to_frame().T.infer_objects()
    return _column(series.to_frame(series.name or ""))


def names_for(space: Field) -> list[Sequence[str]]:
    """The lists of names that a space's arrays may go by: as in training, or as its channels."""
    if space.labels is None:
        return [space.names]
    arrays = [array.name for array in space.labels.arrays]
    return [arrays, [channel.name for channel in space.labels.channels], space.names]
