"""Finds the coordinates of values that are scattered."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, final

import numpy as np
import xarray as xr

from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.io.entries import entries_in, read_array
from banach.tools.draft.arrays import Array
from banach.tools.draft.coordinates import axis_word, base_name, named_lines, vectors_beside
from banach.tools.draft.evidence import UNRELATED, roughness_at
from banach.tools.draft.request import Files

NAMES_POINTS = re.compile(
    r"(.*[_-])?(xyz?|coord(inate)?s?|points|nodes|vertices|positions?|pos|mesh|locations?)([_-].*)?",
    re.IGNORECASE,
)
#: The words for the separate arrays that make up points, in the order of the domain's axes.
_FAMILIES = (("x", "y", "z"), ("lat", "lon"), ("latitude", "longitude"))
#: A folder of more npy files than this holds samples, and only those named as points are opened.
_MOST_FILES_BESIDE = 50


@final
@dataclass(frozen=True)
class Points:
    """Where the coordinates of scattered values are stored.

    Attributes:
        file: Their file, which may be the values' own pattern.
        keys: No key, one key, or one for each coordinate.
        first: The first file of `file`.
    """

    file: Files
    keys: tuple[str, ...]
    first: Path

    def __str__(self) -> str:
        return f"{self.first}:{','.join(self.keys)}" if self.keys else str(self.first)

    @property
    def setting(self) -> dict[str, Any]:
        """The `points` of an array in a spec."""
        key = self.keys[0] if len(self.keys) == 1 else list(self.keys)
        return {"file": self.file, "key": key or None}

    @property
    def axis_names(self) -> tuple[str, ...]:
        words = tuple(str(axis_word(key)) for key in self.keys)
        return words if words in _FAMILIES[1:] else _FAMILIES[0]

    def read(self, file: Path, count: int | None) -> Floats:
        """The coordinates in one file, as (sample, point, coordinate) with one sample if shared.

        Args:
            file: One of the files.
            count: How many points the values have, if that is known.
        """
        arrays = [read_array(file, key).astype(float) for key in self.keys or [None]]
        if len({each.shape for each in arrays}) > 1:
            shapes = " and ".join(str(each.shape) for each in arrays)
            raise BanachError(f"expected coordinates of one shape, found {shapes}", place=str(self))
        if len(arrays) > 1:
            stored = np.stack([each.squeeze() for each in arrays], axis=-1)
        else:
            stored = arrays[0].squeeze()
            stored = stored[:, None] if stored.ndim == 1 else stored
        if stored.ndim > 1 and stored.shape[-2] <= 3 < stored.shape[-1]:
            stored = stored.swapaxes(-1, -2)
        fits = stored.ndim in (2, 3) and stored.shape[-1] <= 3
        if not fits or count not in (None, stored.shape[-2]):
            raise BanachError(
                f"expected the coordinates of {count or 'the'} points, found the shape "
                f"{arrays[0].shape}",
                hint="store them as (point, coordinate) or (sample, point, coordinate)",
                place=str(self),
            )
        return stored.reshape(-1, *stored.shape[-2:])


def has_named_points(array: Array, count: int) -> bool:
    """Whether the array's file has `count` points under a key that says so."""
    return any(_is_named(points) for points in _in_same_file(array, count))


def find_points(array: Array, values: Floats) -> Points | None:
    """The coordinates of values along one axis, if they are scattered and the data show it.

    An array of the right shape is no proof. It must be named as coordinates in the values' own
    file, or the values must be alike at the points that it puts close together.

    Args:
        array: The array of values.
        values: Its first samples, as (sample, channel, point).
    """
    count = values.shape[-1]
    inside = _in_same_file(array, count)
    found = [points for points in inside if _is_named(points)]
    if len(found) > 1 or not (found or named_lines(array, count)):
        possible = found or [*inside, *_beside(array, count)]
        found = [points for points in possible if _explains(points, values)] or found
    if len(found) > 1:
        raise BanachError(
            f"the {count} points of {array} may be any of: {', '.join(map(str, found))}",
            hint=f"say which with --{array.side}-points",
        )
    return found[0] if found else None


def _is_named(points: Points) -> bool:
    if len(points.keys) > 1:
        return True
    return any(NAMES_POINTS.fullmatch(base_name(key)) or axis_word(key) for key in points.keys)


def _explains(points: Points, values: Floats) -> bool:
    """Whether values of shape (sample, channel, point) are smooth at the points."""
    count = values.shape[-1]
    coordinates = points.read(points.first, count)
    functions = values.reshape(-1, count) if len(coordinates) == 1 else values[0]
    at_points = roughness_at(coordinates[0], functions)
    if at_points > UNRELATED / 2:
        return False
    if _is_named(points) or (not points.keys and NAMES_POINTS.fullmatch(points.first.stem)):
        return True
    # Values on a line are also smooth at the values of any other function on that line.
    in_stored_order = roughness_at(np.arange(count, dtype=float)[:, None], functions)
    return at_points < in_stored_order / 4


def _holds_points(entry: object, count: int) -> bool:
    """Whether an entry is shaped as `count` points in 2D or 3D, shared or for each sample."""
    if not isinstance(entry, xr.DataArray) or entry.dtype.kind not in "iuf" or count <= 4:
        return False
    return entry.ndim in (2, 3) and sorted(entry.shape[-2:]) in ([2, count], [3, count])


def _in_same_file(array: Array, count: int) -> list[Points]:
    keys = [(key,) for key, other in array.others.items() if _holds_points(other, count)]
    separate = _separate_coordinates(array, count)
    if separate:
        return [Points(array.file, each, array.files[0]) for each in (*keys, separate)]
    for line in vectors_beside(array, count):
        is_position = line.word is not None or (line.data.dtype.kind == "f" and line.is_even)
        if is_position and not line.is_ordered:
            keys.append((str(line.key),))
    return [Points(array.file, each, array.files[0]) for each in keys]


def _separate_coordinates(array: Array, count: int) -> tuple[str, ...]:
    """The keys of arrays such as x and y, if each has an entry for every point."""
    by_word: dict[str | None, str] = {}
    vectors = {line.key: line for line in vectors_beside(array, count)}
    for key, other in array.others.items():
        by_sample = other.ndim == 2 and other.shape == array.shape[:2] and other.shape[1] == count
        if key in vectors or by_sample:
            by_word.setdefault(axis_word(key), key)
    for family in _FAMILIES:
        keys = tuple(by_word[word] for word in family if word in by_word)
        # Two ordered vectors are more likely the grids of two functions than one curve.
        are_grids = all(key in vectors and vectors[key].is_ordered for key in keys)
        if len(keys) > 1 and not are_grids:
            return keys
    return ()


def _beside(array: Array, count: int) -> list[Points]:
    """An npy file has room for one array, so its points can only be in another."""
    own = array.files[0]
    if own.suffix != ".npy":
        return []
    files = sorted(set(own.parent.glob("*.npy")) - set(array.files))
    if len(files) > _MOST_FILES_BESIDE:
        files = [file for file in files if NAMES_POINTS.fullmatch(file.stem)][:_MOST_FILES_BESIDE]
    found = []
    for file in files:
        try:
            entries = list(entries_in(file).values())
        except BanachError:
            continue  # a file that nobody asked for may be damaged
        is_shared = all(len(entry.shape) == 2 for entry in entries)
        fits = all(_holds_points(entry, count) for entry in entries)
        if fits and (is_shared or NAMES_POINTS.fullmatch(file.stem)):
            found.append(Points(file, (), file))
    return found
