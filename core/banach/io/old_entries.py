"""Throw-away: the new entries in their old form, until their last users have moved."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from banach.errors import BanachError
from banach.io import entries as new
from banach.io.roles import Unreadable


@final
@dataclass(frozen=True)
class Entry:
    """An array in a file, not yet read."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    #: Reads one slice of each axis. Values that the file marks as missing are NaN.
    read: Callable[[tuple[slice, ...]], NDArray[Any]]
    #: The axes' names, if the format has them.
    axes: tuple[str, ...] | None = None
    #: Why it cannot be read as numbers, if it cannot.
    refusal: BanachError | None = None

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Entry":
        return cls(array.shape, array.dtype, lambda index: np.asarray(array[index]))

    @classmethod
    def refused(cls, cause: str, *, hint: str, shape: tuple[int, ...] = ()) -> "Entry":
        error = BanachError(cause, hint=hint, key=("file",))
        return cls(shape, np.dtype(object), lambda index: np.empty(0), refusal=error)

    def whole(self) -> NDArray[Any]:
        self.check_real()
        return self.read((slice(None),) * len(self.shape))

    def check_real(self) -> None:
        if self.refusal:
            raise self.refusal
        if self.dtype.kind not in "biuf":
            complex_hint = "store the real and imaginary parts as two channels"
            raise BanachError(
                f"expected real numbers, found an array of {self.dtype}",
                hint=complex_hint if self.dtype.kind in "cV" else "save the values as floats",
            )


def _old(entry: Any) -> Entry:
    if isinstance(entry, Unreadable):
        return Entry(entry.shape, np.dtype(object), lambda index: np.empty(0), refusal=entry.error)
    if isinstance(entry, pd.DataFrame):
        return Entry.of(entry.select_dtypes("number").to_numpy())
    named = not any(name.startswith("dim_") for name in entry.dims)
    read = lambda index: entry.variable[index].values  # noqa: E731
    return Entry(entry.shape, entry.dtype, read, entry.dims if named else None)


def entries_in(path: Path) -> dict[str, Entry]:
    return {key: _old(entry) for key, entry in new.entries_in(path).items()}


def find_entry(path: Path, key: str | None = None) -> Entry:
    entry = new.find_entry(path, key)
    if isinstance(entry, pd.DataFrame) and key not in (None, *new.entries_in(path)):
        return Entry.of(entry.to_numpy()[:, 0])
    return _old(entry)
