"""Works out which axis of an array counts samples, and what the others are."""

import itertools
import keyword
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import final

import numpy as np

from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.io.old_entries import Entry, entries_in, find_entry
from banach.io.screening import roughness
from banach.tools.draft.inspection import as_line, corner_of, is_even, point_count

#: An axis no longer than this holds channels.
_MOST_CHANNELS = 4
#: Along the sample axis, neighbours are about as unlike as any two.
_UNRELATED = 0.5
_SAMPLED_VALUES = 2**21


@final
@dataclass(frozen=True)
class Array:
    """An array that the user named, as input or output, with what they said of it."""

    side: str
    file: Path
    key: str | None = None
    axes: Sequence[str] | None = None
    points: tuple[Path, str | None] | None = None

    @cached_property
    def entry(self) -> Entry:
        entry = find_entry(self.file, self.key)
        entry.check_real()
        if self.axes and len(self.axes) != len(entry.shape):
            message = f"expected {len(entry.shape)} names for an array of shape {entry.shape}"
            raise BanachError(message, place=f"--{self.side}-axes")
        return entry

    @cached_property
    def lines(self) -> dict[str, Floats]:
        """The other arrays in its file that may be an axis's coordinates."""
        others = (
            (k, e) for k, e in entries_in(self.file).items() if k != self.key and len(e.shape) < 3
        )
        found = {
            key: as_line(entry)
            for key, entry in others
            if max(entry.shape, default=0) in self.entry.shape
        }
        return {key: line for key, line in found.items() if line is not None and (key or self.key)}

    def named_axis(self, name: str) -> int | None:
        names = list(self.axes or self.entry.axes or ())
        return names.index(name) if name in names else None

    def roughness(self, axis: int) -> float:
        return roughness(corner_of(self.entry, _SAMPLED_VALUES), axis)

    def line_for(self, name: str, size: int) -> Floats | None:
        """An axis's coordinates: the array of its name, or else the only one of its length."""
        fitting = {key: line for key, line in self.lines.items() if len(line) == size}
        named = [
            v for k, v in fitting.items() if k.rpartition("/")[2] in (name, f"{name}-coordinate")
        ]
        distinct = {line.tobytes(): line for line in fitting.values()}
        return named[0] if named else next(iter(distinct.values())) if len(distinct) == 1 else None

    def points_for(self, size: int) -> tuple[Path, str | None] | None:
        """The only array that could hold `size` points: in its file or, for an npy, beside it."""
        files = (
            sorted(self.file.parent.glob("*.npy")) if self.file.suffix == ".npy" else [self.file]
        )
        found = [
            (file, key or None)
            for file in files
            for key, entry in entries_in(file).items()
            if (point_count(entry) == size or _is_shuffled_line(entry, size))
            and (file, key or None) != (self.file, self.key)
        ]
        if len(found) > 1:
            names = ", ".join(f"{file.name}:{key}" if key else file.name for file, key in found)
            raise BanachError(
                f"the {self.side}'s {size} points may be any of: {names}",
                hint=f"say which with --{self.side}-points FILE:KEY",
            )
        return found[0] if found else None


def sample_axes(inputs: Array, outputs: Array) -> tuple[int, int]:
    """The axis of each array that counts samples."""
    sides = inputs, outputs
    options = [
        range(len(side.entry.shape)) if (named := side.named_axis("sample")) is None else [named]
        for side in sides
    ]
    pairs = [
        (i, j)
        for i, j in itertools.product(*options)
        if inputs.entry.shape[i] == outputs.entry.shape[j] > 1
    ]
    if not pairs:
        raise BanachError(
            f"arrays of shapes {inputs.entry.shape} and {outputs.entry.shape} have no axis of "
            "equal length to count samples",
            hint="choose arrays with one entry for each sample; `banach inspect` lists them",
        )
    pairs = [pair for pair in pairs if inputs.entry.shape[pair[0]] > _MOST_CHANNELS] or pairs
    if len(pairs) > 1:
        scores = {(i, j): min(inputs.roughness(i), outputs.roughness(j)) for i, j in pairs}
        best, second = sorted(scores.values(), reverse=True)[:2]
        if best > max(_UNRELATED, 1.5 * second):
            return max(scores, key=scores.__getitem__)
        # Samples that are sorted are smooth too, but the file may give the other axes coordinates.
        placed = {len(line) for side in sides for line in side.lines.values()}
        pairs = [pair for pair in pairs if inputs.entry.shape[pair[0]] not in placed] or pairs
    if len(pairs) > 1:
        side = sides[len({i for i, _ in pairs}) == 1]
        raise BanachError(
            f"the {side.side} has shape {side.entry.shape}, and any axis may count samples",
            hint=f"name its axes in order, as in --{side.side}-axes {_example(side)}",
        )
    return pairs[0]


def name_axes(array: Array, leading: dict[int, str]) -> list[str]:
    """A name for each axis, given those that count samples or times."""
    if array.axes:
        return list(array.axes)
    shape, stored = array.entry.shape, array.entry.axes or [""] * len(array.entry.shape)
    names = dict(leading)
    small = [
        axis for axis, size in enumerate(shape) if axis not in names and size <= _MOST_CHANNELS
    ]
    channels = [axis for axis in small if shape[axis] > 1]
    if (named := array.named_axis("channel")) is not None:
        names[named] = "channel"
    elif channels or len(shape) - 1 in small:
        names[(channels or small)[-1]] = "channel"
    names |= {axis: f"unused{axis}" for axis in small if shape[axis] == 1 and axis not in names}
    rest = [axis for axis in range(len(shape)) if axis not in names]
    if len(rest) > 3:
        raise BanachError(
            f"the {array.side} of shape {shape} has more axes than a domain can",
            hint=f"name one channel in --{array.side}-axes, or write the spec with `select`",
        )
    usable = all(
        stored[a].isascii() and stored[a].isidentifier() and not keyword.iskeyword(stored[a])
        for a in rest
    )
    names |= {
        axis: stored[axis] if usable else default
        for axis, default in zip(rest, "xyz", strict=False)
    }
    return [names[axis] for axis in range(len(shape))]


def trajectory_axes(array: Array) -> list[str]:
    """The axes of an array that is both input and output, and so holds states over time."""
    if (time := array.named_axis("time")) is None:
        raise BanachError(
            "one array as input and output means a step in time, but no axis is named time",
            hint=f"name its axes in order, as in --input-axes {_example(array, 'time')}",
        )
    sample = array.named_axis("sample")
    return name_axes(array, {time: "time"} | ({} if sample is None else {sample: "sample"}))


def _is_shuffled_line(entry: Entry, size: int) -> bool:
    if entry.dtype.kind != "f" or not size == math.prod(entry.shape) == max(entry.shape, default=0):
        return False
    ordered = np.sort(entry.whole().ravel())
    return bool(ordered[-1] > ordered[0]) and is_even(ordered)


def _example(array: Array, *leading: str) -> str:
    return ",".join(["sample", *leading, *"xyz", "channel"][: len(array.entry.shape)])
