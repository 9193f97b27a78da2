"""An array that a user chose, with its labels and the other arrays in its file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import final

import numpy as np
import xarray as xr

from banach.geometry.grids import Floats
from banach.io.axes import is_unnamed
from banach.io.entries import entries_in, find_entry, listed_keys
from banach.io.patterns import files_of, is_pattern
from banach.io.screening import roughness
from banach.tools.draft.request import Files

#: How many values are read to judge an array by.
EXCERPT_VALUES = 2**21


@final
@dataclass(frozen=True, eq=False)
class Array:
    """One array of a draft. It gives some of the channels of the input or the output.

    Attributes:
        side: "input" or "output".
        file: Its file, pattern or files.
        key: Its key in each file, if one is needed.
        data: The lazy array in the first file. Axes with no name are `dim_0`, `dim_1` and so on.
        columns: For a part of a table, the headers of the columns that it uses.
        is_table: Whether it is a table.
        stated_axes: The names that the user gave its axes.
        taken: The keys in its file that are inputs or outputs, and so are not coordinates.
    """

    side: str
    file: Files
    key: str | None
    data: xr.DataArray
    columns: tuple[str, ...] | None = None
    is_table: bool = False
    stated_axes: tuple[str, ...] | None = None
    taken: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"the {self.side} {self.key!r}" if self.key else f"the {self.side}"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @cached_property
    def files(self) -> list[Path]:
        return files_of(self.file)

    @property
    def in_several_files(self) -> bool:
        return not isinstance(self.file, Path) or is_pattern(self.file)

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """Its shape in each file."""
        if self.is_table and self.name_of(0):
            return [self.shape]  # its rows are already joined
        return [self.shape, *(find_entry(file, self.key).shape for file in self.files[1:])]

    @cached_property
    def others(self) -> dict[str, xr.DataArray]:
        """The other arrays of numbers in its first file, by key. They may be coordinates."""
        if self.is_table:
            return {}
        entries = entries_in(self.files[0])
        found = {}
        for key in listed_keys(entries):
            entry = entries[key]
            is_free = key not in self.taken and key != (self.data.name or "")
            if is_free and isinstance(entry, xr.DataArray) and entry.dtype.kind in "iuf":
                found[key] = entry
        return found

    def name_of(self, axis: int) -> str | None:
        """What the user or the file calls an axis."""
        if self.stated_axes:
            return self.stated_axes[axis]
        name = str(self.data.dims[axis])
        return None if is_unnamed(name) else name

    def coordinate_of(self, axis: int) -> xr.DataArray | None:
        """The coordinates or the names that the file declares along an axis."""
        name = self.data.dims[axis]
        if name not in self.data.coords:
            return None  # xarray would answer with 0, 1, 2...
        coordinate: xr.DataArray = self.data.coords[name]
        return coordinate

    @cached_property
    def excerpt(self) -> Floats:
        """The first entries of each axis."""
        shape = list(self.shape)
        while math.prod(shape) > EXCERPT_VALUES:
            shape[shape.index(max(shape))] //= 2
        return self.data[tuple(slice(size) for size in shape)].to_numpy().astype(float)

    def roughness(self, axis: int) -> float:
        """Near 0 if neighbours along an axis are alike, and near 1 if they are unrelated."""
        return roughness(self.excerpt, axis)

    def in_each_file(self) -> Iterator[xr.DataArray]:
        """The lazy array in one file after another. A table's rows are already joined."""
        yield self.data
        for file in [] if self.is_table else self.files[1:]:
            yield xr.DataArray(find_entry(file, self.key))

    def blocks(self) -> Iterator[Floats]:
        """All of its values, in parts that fit in memory."""
        for data in self.in_each_file():
            data = data if data.ndim else data.expand_dims("sample")
            rows = max(1, EXCERPT_VALUES * len(data) // max(data.size, 1))
            for start in range(0, len(data), rows):
                yield np.asarray(data[start : start + rows])
