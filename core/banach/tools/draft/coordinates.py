"""Finds the vectors in a file that are the coordinates of an array's axes."""

import math
import re
from dataclasses import dataclass
from typing import final

import numpy as np
import xarray as xr

from banach.geometry.grids import Floats
from banach.io.coordinates import only_counts, same_positions
from banach.tools.draft.arrays import Array

#: What people call the axes of a domain.
SPACE_WORDS = frozenset(
    "x y z r theta phi lat latitude lon longitude depth height altitude level".split()  # noqa: SIM905
)
TIME_WORDS = frozenset({"t", "time", "times"})
#: Words that may stand beside those in a key, as in `x_grid`.
_FILLERS = re.compile(r"grid|coord(inate)?s?|axis|nodes|points|pts|values|cent(re|er)s|c")
_MOST_COORDINATES = 2**22


@final
@dataclass(frozen=True, eq=False)
class Line:
    """Coordinates along one axis.

    Attributes:
        data: The coordinates as they are stored, with their attributes.
        key: Their key in the file, or None if the array itself declares them.
    """

    data: xr.DataArray
    key: str | None = None

    def __len__(self) -> int:
        return self.data.size

    @property
    def values(self) -> Floats:
        return self.data.to_numpy().astype(float).ravel()

    @property
    def word(self) -> str | None:
        """The axis that its key names."""
        return axis_word(self.key or "")

    @property
    def is_ordered(self) -> bool:
        steps = np.diff(self.values)
        return bool((steps > 0).all() or (steps < 0).all())

    @property
    def is_even(self) -> bool:
        """Whether the values, once sorted, are evenly spaced."""
        rising = np.sort(self.values)
        even = np.linspace(rising[0], rising[-1], len(rising))
        return rising[-1] > rising[0] and same_positions(rising, even, self.rounding)

    @property
    def rounding(self) -> float:
        """The error that the stored type leaves in the largest value."""
        stored = self.data.to_numpy()
        return float(np.spacing(np.abs(stored).max())) if stored.dtype.kind == "f" else 0.0

    @property
    def is_index(self) -> bool:
        """Whether it only counts the entries, and so says nothing of where they are."""
        is_plain = self.data.dtype.kind in "iu" and not self.data.attrs.get("units")
        return is_plain and only_counts(self.values)

    def equals(self, other: "Line") -> bool:
        return np.array_equal(self.values, other.values)


def base_name(key: str) -> str:
    """A key without its groups or structs."""
    return re.split(r"[/.]", key)[-1]


def axis_word(key: str) -> str | None:
    """The axis that a key such as `X`, `mesh/x`, `x_grid` or `x-coordinate` names, if any."""
    words = [word for word in re.split(r"[-_ ]", base_name(key).lower()) if word]
    words = [word for word in words if not _FILLERS.fullmatch(word)]
    if len(words) == 1 and words[0] in SPACE_WORDS | TIME_WORDS:
        return words[0]
    return None


def declared_line(array: Array, axis: int) -> Line | None:
    """The coordinates that the array's file attaches to an axis, if they are numbers."""
    coordinate = array.coordinate_of(axis)
    if coordinate is None or coordinate.dtype.kind not in "iuf":
        return None
    return Line(coordinate)


def vectors_beside(array: Array, size: int) -> list[Line]:
    """The other arrays in the file that are one row or column of `size` numbers."""
    if not 2 < size <= _MOST_COORDINATES:
        return []
    return [
        Line(other, key)
        for key, other in array.others.items()
        if size == math.prod(other.shape) == max(other.shape, default=0)
    ]


def lines_in_full(array: Array, places: list[int]) -> dict[int, tuple[str, Line]]:
    """The names and coordinates of axes, from arrays that repeat them as `meshgrid` does.

    Args:
        array: The array of values.
        places: The stored places of its axes in space.
    """
    sizes = [array.shape[place] for place in places]
    found = {}
    for key, other in array.others.items():
        word = axis_word(key)
        is_mesh = len(sizes) > 1 and list(other.shape) == sizes
        # A group for each run may hold its own copy of the vector.
        is_copies = key.startswith("*/") and other.ndim == 2 and sizes.count(other.shape[1]) == 1
        if not word or not (is_mesh or is_copies) or other.size > _MOST_COORDINATES:
            continue
        values = other.to_numpy()
        varying = [axis for axis in range(values.ndim) if np.ptp(values, axis=axis).any()]
        if len(varying) == 1 and (is_mesh or varying == [1]):
            place = places[varying[0] if is_mesh else sizes.index(other.shape[1])]
            vector = np.moveaxis(values, varying[0], 0).reshape(array.shape[place], -1)[:, 0]
            found[place] = (word, Line(xr.DataArray(vector)))
    return found


def named_lines(array: Array, size: int) -> list[Line]:
    """The rising or falling vectors of `size` numbers whose keys name an axis."""
    return [line for line in vectors_beside(array, size) if line.word and line.is_ordered]
