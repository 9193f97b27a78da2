"""Reads chosen entries of stored arrays, in Banach's order of axes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
import xarray as xr

from banach.geometry.grids import Floats
from banach.io.cases import Indices


@final
@dataclass(frozen=True)
class View:
    """Some entries of one stored array.

    Attributes:
        variable: The stored array, which may still be on disk.
        kept: For each of its axes in stored order, the indices to read, in the order wanted.
        wanted: The axes of the result. Those that the array lacks have length one.
        missing: A value that stands for a missing one.
    """

    variable: xr.Variable
    kept: Mapping[str, Indices]
    wanted: Sequence[str]
    missing: float | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.kept[name]) if name in self.kept else 1 for name in self.wanted)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32 if np.can_cast(self.variable.dtype, np.float32) else float)

    @cached_property
    def _blocks(self) -> dict[str, tuple[slice, Indices | None]]:
        return {name: _block(indices) for name, indices in self.kept.items()}

    def read(self, *leading: slice) -> Floats:
        """All of it, or a slice of each leading axis."""
        blocks = dict(self._blocks)
        for name, part in zip(self.wanted, leading, strict=False):
            if name in blocks:
                blocks[name] = _block(self.kept[name][part])
        stored = self.variable[tuple(span for span, _ in blocks.values())].values
        values = stored.astype(self.dtype, copy=False)
        for position, (_, within) in enumerate(blocks.values()):
            if within is not None:
                values = values.take(within, position)
        if self.missing is not None:
            values = np.where(values == self.dtype.type(self.missing), np.nan, values)
        names = list(blocks)
        sizes = dict(zip(names, values.shape, strict=True))
        dropped = [name for name in names if name not in self.wanted]
        order = dropped + [name for name in self.wanted if name in names]
        values = values.transpose([names.index(name) for name in order])
        return values.reshape([sizes.get(name, 1) for name in self.wanted])


def _block(indices: Indices) -> tuple[slice, Indices | None]:
    """The slice that holds `indices`, and their places in it unless they are it, in order."""
    first, last = int(indices.min()), int(indices.max())
    step = int(np.gcd.reduce(indices - first)) or 1
    within = (indices - first) // step
    is_plain = np.array_equal(within, np.arange(len(within)))
    return slice(first, last + 1, step), None if is_plain else within


@final
@dataclass(frozen=True)
class Joined:
    """Views of several files, one after another. Fewer times or points are padded with NaN."""

    views: Sequence[View]

    @cached_property
    def starts(self) -> Indices:
        """The number of each view's first sample, and then the number of samples."""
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

    def some(self, samples: Indices, *further: Indices) -> Floats:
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
        """With the common shape on all axes but the first."""
        shape = self.shape[len(self.shape) - values.ndim + 1 :]
        if values.shape[1:] == shape:
            return values
        widths = [(0, size - own) for size, own in zip(shape, values.shape[1:], strict=True)]
        return np.pad(values, [(0, 0), *widths], constant_values=np.nan)
