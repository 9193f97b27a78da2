"""Brings a stored array into Banach's order of axes, after slicing it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from banach.components.arrays import as_slice
from banach.errors import BanachError, suggest
from banach.geometry.grids import Floats
from banach.io.old_entries import Entry

Select = Mapping[str, int | str]


@final
@dataclass(frozen=True)
class View:
    """One entry, sliced, with the axes `wanted`. Those that it lacks have length one."""

    entry: Entry
    order: Sequence[str]
    wanted: Sequence[str]
    select: Select
    missing: float | None = None

    def __post_init__(self) -> None:
        self.entry.check_real()
        if len(self.order) != len(self.entry.shape):
            raise BanachError(
                f"expected axes ({', '.join(self.order)}), "
                f"found an array of shape {self.entry.shape}",
                hint="check the space's `domain` and `channels`, or give the order as `axes`",
            )
        for name in self.select.keys() - set(self.order):
            hint = suggest(name, self.order, "array's axes")
            raise BanachError(f"no axis {name!r}", hint=hint, key=("select", name))
        for name, kept in self.ranges.items():
            if not kept or (len(kept) > 1 and name not in self.wanted):
                raise BanachError(
                    f"the axis {name!r} of the array of shape {self.entry.shape} has "
                    f"{len(kept)} entries left, and needs {'exactly' if kept else 'at least'} one",
                    hint=f"give it an index that exists, as in `select: {{{name}: 0}}`",
                )

    @cached_property
    def ranges(self) -> dict[str, range]:
        def kept(size: int, choice: int | str) -> range:
            if isinstance(choice, str):
                return range(size)[as_slice(choice)]
            return range(size)[choice : choice + 1 or None] if -size <= choice else range(0)

        sizes = zip(self.order, self.entry.shape, strict=True)
        return {name: kept(size, self.select.get(name, ":")) for name, size in sizes}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.ranges.get(name, range(1))) for name in self.wanted)

    @property
    def dtype(self) -> Any:
        return np.dtype(np.float32 if np.can_cast(self.entry.dtype, np.float32) else float)

    def read(self, *leading: slice) -> Floats:
        """All of it, or a slice of each leading axis."""
        ranges = dict(self.ranges)
        for name, part in zip(self.wanted, leading, strict=False):
            if name in ranges:
                ranges[name] = ranges[name][part]
        stored = self.entry.read(tuple(slice(r.start, r.stop, r.step) for r in ranges.values()))
        values = stored.astype(self.dtype, copy=False)
        if self.missing is not None:
            values = np.where(values == self.dtype.type(self.missing), np.nan, values)
        names = sorted(self.order, key=lambda n: self.wanted.index(n) if n in self.wanted else -1)
        values = values.transpose([self.order.index(name) for name in names])
        return values.reshape([len(ranges.get(name, range(1))) for name in self.wanted])


@final
@dataclass(frozen=True)
class Joined:
    """Views of several files, one after another. Those with fewer points are padded with NaN."""

    views: Sequence[View]

    def __post_init__(self) -> None:
        fixed = [i for i, name in enumerate(self.views[0].wanted) if i and name != "point"]
        for number, view in enumerate(self.views):
            if any(view.shape[i] != self.views[0].shape[i] for i in fixed):
                raise BanachError(
                    f"file {number} (counting from 0) has an array of shape {view.entry.shape}, "
                    f"and the first of {self.views[0].entry.shape}",
                    hint="files that are joined may differ only in their samples and points",
                    key=("file",),
                )

    @cached_property
    def starts(self) -> NDArray[Any]:
        return np.cumsum([0, *(view.shape[0] for view in self.views)])

    @cached_property
    def shape(self) -> tuple[int, ...]:
        largest = np.max([view.shape for view in self.views], axis=0)
        return int(self.starts[-1]), *largest[1:].tolist()

    @property
    def bytes(self) -> int:
        return int(math.prod(self.shape) * self.views[0].dtype.itemsize)

    def whole(self) -> Floats:
        parts = [self._padded(view.read()) for view in self.views]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def some(self, samples: NDArray[Any], *further: NDArray[Any]) -> Floats:
        """What is at these indices of the leading axes. Those close together take one read."""
        numbers = np.searchsorted(self.starts, samples, "right") - 1
        indices = np.stack([samples - self.starts[numbers], *further])
        first, last = indices.min(axis=1), indices.max(axis=1)
        if np.ptp(numbers) or np.prod(last - first + 1) > 2 * len(samples):
            each = zip(samples, *further, strict=True)
            return np.concatenate([self.some(*np.array(index)[:, None]) for index in each])
        block = self.views[numbers[0]].read(*map(slice, first, last + 1))
        return self._padded(block[*(indices - first[:, None])])

    def _padded(self, values: Floats) -> Floats:
        if self.views[0].wanted[-1] != "point" or values.shape[-1] == self.shape[-1]:
            return values
        widths = [(0, 0)] * (values.ndim - 1) + [(0, self.shape[-1] - values.shape[-1])]
        return np.pad(values, widths, constant_values=np.nan)
