"""The arrays in a user's file, found through the installed readers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from banach.components.arrays import Reader
from banach.components.registry import installed
from banach.errors import BanachError, suggest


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


def entries_in(path: Path) -> dict[str, Entry]:
    reader = _reader_for(path)
    with _reading(path):
        found = reader.entries(path)

    def guarded(entry: Entry) -> Entry:
        return replace(entry, read=_reading(path)(entry.read))

    return {key: guarded(entry) for key, entry in found.items()}


def find_entry(path: Path, key: str | None = None) -> Entry:
    entries = entries_in(path)
    if key is None:
        default = _reader_for(path).default_key
        key = next(iter(entries)) if len(entries) == 1 else default * (default in entries)
    # MATLAB's users write a struct's field with a dot, and HDF5's a group's with a slash.
    spellings = (key, key.strip("/"), key.replace("/", "."), key.replace(".", "/"))
    if found := next((entries[each] for each in spellings if each in entries), None):
        return found
    if list(entries) == [""]:
        message = f"{path} holds a single array, which has no key"
        raise BanachError(message, hint="leave the key out", key=("key",))
    problem = f"has no array {key!r}" if key else f"holds {len(entries)} arrays, so a key is needed"
    raise BanachError(f"{path} {problem}", hint=suggest(key, entries, "keys"), key=("key",))


def read_array(path: Path, key: str | None = None) -> NDArray[Any]:
    """One whole array of real numbers, from a file of any installed format."""
    return find_entry(path, key).whole()


def _reader_for(path: Path) -> Reader:
    readers: Any = installed().kinds(Reader.role).values()
    by_suffix = {suffix: reader for reader in reversed(readers) for suffix in reader.suffixes}
    if not path.is_file():
        beside = [other.name for other in path.parent.glob("*") if other.suffix in by_suffix]
        hint = suggest(path.name, beside[:20], "data files in that folder")
        raise BanachError(f"no such file: {path}", hint=hint, key=("file",))
    if (reader := by_suffix.get(path.suffix.lower())) is None:
        raise BanachError(
            f"cannot read {path}: no installed reader knows its suffix",
            hint=f"save the arrays as one of: {', '.join(sorted(by_suffix))}; "
            "pickles are never loaded, since they can run code",
            key=("file",),
        )
    chosen: Reader = reader()
    return chosen


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (BanachError, MemoryError):
        raise
    except Exception as error:  # each format's library has errors of its own
        cause = str(error).partition("\n")[0][:200]
        raise BanachError(
            f"cannot read {path}: it is cut, damaged or not a {path.suffix} file ({cause})",
            hint="copy or save the file again",
            key=("file",),
        ) from None
