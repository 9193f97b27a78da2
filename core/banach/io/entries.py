"""The arrays and tables in a user's file, found through the installed readers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from banach.components.registry import installed
from banach.errors import BanachError, suggest
from banach.io.lazy import LazyEntries, block_reader, lazy_array
from banach.io.roles import Entry, Reader, Unreadable

#: A message lists at most this many keys or files.
_MOST_LISTED = 40


def entries_in(path: Path) -> Mapping[str, Entry]:
    """Everything in a file of any installed format, by key.

    An entry is made when it is first looked up, and an array's values are read when they are
    first needed. An array that cannot be read is an `Unreadable`.

    Raises:
        BanachError: If the file is absent, of no known format, or damaged as a whole.
    """
    reader = reader_for(path)
    with _reading(path):
        found = reader.entries(path)
    return LazyEntries({key: partial(_checked, path, found, key) for key in found})


def find_entry(path: Path, key: str | None = None) -> xr.DataArray | pd.DataFrame:
    """One array or table in a file.

    Args:
        path: The file.
        key: The entry's key, or a table's header, which gives a table of that one column. It can
            be left out if the file has one entry.

    Raises:
        BanachError: If there is no such entry, or it cannot be read.
    """
    return choose_entry(entries_in(path), path, key)


def choose_entry(
    entries: Mapping[str, Entry], path: Path, key: str | None
) -> xr.DataArray | pd.DataFrame:
    """As `find_entry`, among the entries of a file that is already open."""
    if key is None:
        key = _default_key(path, entries)
    # MATLAB's users write a struct's field with a dot, and HDF5's a group's with a slash.
    for spelling in (key, key.strip("/"), key.replace("/", "."), key.replace(".", "/")):
        if spelling in entries:
            entry = entries[spelling]
            if isinstance(entry, Unreadable):
                error = entry.error
                raise BanachError(error.message, hint=error.hint, key=error.key)
            return entry
    headers = []
    # A file with tables has few entries, so the first is enough to tell what kind it is.
    first = entries[next(iter(entries))] if entries else None
    if isinstance(first, pd.DataFrame):
        column = _column(first, key)
        if column is not None:
            return column
        headers = [name for name in first.columns if isinstance(name, str)]
    if list(entries) == [""]:
        message = f"{path} holds a single array, which has no key"
        raise BanachError(message, hint="leave the key out", key=("key",))
    known = [*listed_keys(entries), *headers][:_MOST_LISTED]
    problem = f"has no array {key!r}" if key else f"holds {len(entries)} arrays, so a key is needed"
    raise BanachError(f"{path} {problem}", hint=suggest(key, known, "keys"), key=("key",))


def read_array(path: Path, key: str | None = None) -> NDArray[Any]:
    """One whole array of real numbers, without its labels, from a file of any installed format.

    A table gives the shape (rows, columns), and one of its headers as `key` the shape (rows,).
    """
    entry = find_entry(path, key)
    check_real(entry)
    if isinstance(entry, xr.DataArray):
        return entry.to_numpy()
    values: NDArray[Any] = entry.to_numpy(float)
    is_header = key is not None and key not in entries_in(path)
    return values[:, 0] if is_header else values


def check_real(entry: xr.DataArray | pd.DataFrame) -> None:
    """Refuse an array or a table that holds anything but real numbers."""
    if isinstance(entry, pd.DataFrame):
        for name, dtype in entry.dtypes.items():
            if dtype.kind not in "biuf":
                raise BanachError(
                    f"expected real numbers, found text in the column {name!r}",
                    hint="delete the column, or name the columns to use by their headers",
                )
    elif entry.dtype.kind not in "biuf":
        hint = "save the values as floats"
        if entry.dtype.kind in "cV":
            hint = "store the real and imaginary parts as two channels"
        raise BanachError(f"expected real numbers, found an array of {entry.dtype}", hint=hint)


def listed_keys(entries: Mapping[str, Entry]) -> list[str]:
    """The keys to show to a user. Thousands of groups that are alike appear once, as `*/name`."""
    return [
        key
        for key in entries
        if key.startswith("*/") or f"*/{key.partition('/')[2]}" not in entries
    ]


def _default_key(path: Path, entries: Mapping[str, Entry]) -> str:
    """The key of the only entry that is not a coordinate, or else the reader's default."""
    keys = listed_keys(entries)
    if 1 < len(keys) <= _MOST_LISTED:
        coordinates = set()
        for key in keys:
            entry = entries[key]
            if isinstance(entry, xr.DataArray):
                coordinates |= set(entry.coords) - {key}
        keys = [key for key in keys if key not in coordinates]
    if len(keys) == 1:
        return keys[0]
    default = reader_for(path).default_key
    return default if default in entries else ""


def _column(table: pd.DataFrame, header: str) -> pd.DataFrame | None:
    """The column of that header, which may be written with its units, as a table of its own."""
    units = table.attrs.get("units", {})
    if header == table.index.name:
        return table.index.to_frame()
    for name in table.columns:
        spellings = [name]
        if name in units:
            for gap in ("", " "):
                spellings += [f"{name}{gap}({units[name]})", f"{name}{gap}[{units[name]}]"]
        if header in spellings:
            column = table[[name]]
            column.attrs["units"] = {name: units[name]} if name in units else {}
            return column
    return None


def _checked(path: Path, found: Mapping[str, Entry], key: str) -> Entry:
    """The reader's entry. A failure, now or when its values are read, names the file."""
    try:
        with _reading(path, key):
            entry = found[key]
    except BanachError as error:
        return Unreadable(error)
    if isinstance(entry, np.ndarray):
        entry = xr.DataArray(entry)
    if not isinstance(entry, xr.DataArray):
        return entry
    array = entry.copy(deep=False, data=_guarded(path, key, entry.variable))
    for name, coordinate in entry.coords.items():
        if coordinate.ndim > 1:
            data = _guarded(path, str(name), coordinate.variable)
            array.coords[name] = coordinate.variable.copy(deep=False, data=data)
    array.name = key or None
    return array


def _guarded(path: Path, key: str, variable: xr.Variable) -> Any:
    unguarded = block_reader(variable)

    def read(index: tuple[slice, ...]) -> NDArray[Any]:
        with _reading(path, key):
            values = np.asarray(unguarded(index))
            expected = tuple(len(range(each.start, each.stop, each.step)) for each in index)
            if values.shape != expected:
                raise ValueError("its shape has changed since it was opened")
        return values

    return lazy_array(variable.shape, variable.dtype, read)


def reader_for(path: Path) -> Reader:
    """The installed reader for an existing file's suffix."""
    readers: Any = installed().kinds(Reader.role).values()
    by_suffix = {suffix: reader for reader in reversed(readers) for suffix in reader.suffixes}
    reader = by_suffix.get(path.suffix.lower())
    # Some formats, such as Zarr, are folders.
    if not (path.is_file() or (path.is_dir() and reader is not None)):
        beside = [other.name for other in path.parent.glob("*") if other.suffix in by_suffix]
        hint = suggest(path.name, beside[:20], "data files in that folder")
        raise BanachError(f"no such file: {path}", hint=hint, key=("file",))
    if reader is None:
        raise BanachError(
            f"cannot read {path}: no installed reader knows its suffix",
            hint=f"save the arrays as one of: {', '.join(sorted(by_suffix))}; "
            "pickles are never loaded, since they can run code",
            key=("file",),
        )
    chosen: Reader = reader()
    return chosen


@contextmanager
def _reading(path: Path, key: str = "") -> Iterator[None]:
    """Turn the errors of a format's library, which has its own kinds, into a BanachError."""
    what = f"{key!r} in {path}" if key else str(path)
    try:
        yield
    except (BanachError, MemoryError):
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError, BlockingIOError) as error:
        raise BanachError(
            f"cannot read {what}: {error.strerror or error}",
            hint="check that the file is there, that you may read it, and that no program is "
            "writing it",
            key=("file",),
        ) from None
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise BanachError(
            f"cannot read {what}: it is cut, damaged or not a {path.suffix} file ({cause})",
            hint="copy or save the file again",
            key=("file",),
        ) from None
