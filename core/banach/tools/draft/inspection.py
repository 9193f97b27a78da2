"""What a file holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import final

import numpy as np

from banach.geometry.grids import Floats
from banach.io.old_entries import Entry, entries_in

_MOST_VALUES = 2**24
_MOST_COORDINATES = 2**22


@final
@dataclass(frozen=True)
class Description:
    key: str
    shape: tuple[int, ...]
    axes: tuple[str, ...] | None
    dtype: str
    least: float | None = None
    greatest: float | None = None
    #: The share of values that are missing or not finite.
    missing: float | None = None
    note: str = ""


def inspect(path: Path) -> list[Description]:
    entries = entries_in(path)
    # Thousands of groups that are alike are shown once, as `*/name`.
    return [
        _describe(key, entry, entries)
        for key, entry in entries.items()
        if key.startswith("*/") or f"*/{key.partition('/')[2]}" not in entries
    ]


def _describe(key: str, entry: Entry, entries: Mapping[str, Entry]) -> Description:
    if entry.refusal or entry.dtype.kind not in "biuf" or 0 in entry.shape:
        note = (
            f"{entry.refusal.message}; {entry.refusal.hint}" if entry.refusal else "no real numbers"
        )
        return Description(key, entry.shape, entry.axes, str(entry.dtype), note=note)
    values, notes = corner_of(entry, _MOST_VALUES).astype(float), []
    if values.shape != entry.shape:
        notes.append(f"figures are of the first {' x '.join(map(str, values.shape))}")
    sizes = {size for other in entries.values() if other is not entry for size in other.shape}
    if (line := as_line(entry)) is not None:
        notes.append(f"coordinates, {'evenly' if is_even(line) else 'unevenly'} spaced")
    elif (count := point_count(entry)) and (count in sizes or len(entries) == 1) and not entry.axes:
        notes.append(f"may be the coordinates of {count} points")
    finite = values[np.isfinite(values)]
    least, greatest = (float(finite.min()), float(finite.max())) if finite.size else (None, None)
    missing = 1 - finite.size / values.size
    return Description(
        key, entry.shape, entry.axes, str(entry.dtype), least, greatest, missing, "; ".join(notes)
    )


def corner_of(entry: Entry, most: int) -> Floats:
    """The first entries of each axis, up to `most` values in all."""
    shape = list(entry.shape)
    while math.prod(shape) > most:
        shape[shape.index(max(shape))] //= 2
    return entry.read(tuple(slice(size) for size in shape))


def as_line(entry: Entry) -> Floats | None:
    """The entry's values, if they are one strictly monotonic vector."""
    size = math.prod(entry.shape)
    if (
        entry.dtype.kind not in "iuf"
        or not 2 < size == max(entry.shape, default=0) <= _MOST_COORDINATES
    ):
        return None
    steps = np.diff(line := entry.whole().astype(float).ravel())
    return line if (steps > 0).all() or (steps < 0).all() else None


def is_even(line: Floats) -> bool:
    steps = np.diff(line)
    return bool(np.allclose(steps, steps.mean(), rtol=1e-2, atol=0))


def point_count(entry: Entry) -> int | None:
    """How many points the entry has, if it is shaped as their coordinates in 2D or 3D."""
    fits = entry.dtype.kind == "f" and len(entry.shape) == 2 and min(entry.shape) in (2, 3)
    return max(entry.shape) if fits and max(entry.shape) > 4 else None
