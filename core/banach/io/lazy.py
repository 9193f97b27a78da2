"""Arrays and entries that are read only when they are needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, final

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike, NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from banach.io.roles import Entry

#: Reads a block of an array. It takes one slice for each axis.
Read: TypeAlias = Callable[[tuple[slice, ...]], NDArray[Any]]

#: Scattered indices are read as one block while they fill at least this share of it.
_LEAST_FILLED = 0.25


def lazy_array(shape: Sequence[int], dtype: DTypeLike, read: Read) -> Any:
    """Data for an `xarray.DataArray` that stay on disk until their values are asked for.

    `isel` and `transpose` stay lazy. Nothing is cached, so each use of `values` reads again.

    Args:
        shape: The shape of the whole array.
        dtype: The type of its values. What `read` returns is converted to it.
        read: Gives one block. It takes a slice for each axis, with a start, a stop and a positive
            step, none of them empty. It may be called from any thread.

    Returns:
        An object to pass as a DataArray's `data`.
    """
    return _LazyArray(_Blocks(tuple(shape), np.dtype(dtype), read))


def block_reader(variable: xr.Variable) -> Read:
    """The function that reads blocks of a variable, as `lazy_array` takes it."""
    # xarray's indexing costs as much as reading a small sample, so it is skipped where it can be.
    data = variable._data
    if isinstance(data, _LazyArray) and data.shape == data.array.shape:
        is_whole = all(isinstance(each, slice) and (each.step or 1) > 0 for each in data.key.tuple)
        if is_whole and isinstance(data.array, _Blocks):
            return data.array.read
    return lambda index: variable[index].values


@final
class _Blocks(BackendArray):
    """Answers any of xarray's indexers with a function that only takes slices."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], read: Read) -> None:
        self.shape = shape
        self.dtype = dtype if dtype.isnative else dtype.newbyteorder("=")
        self.read = read

    def __deepcopy__(self, memo: object) -> "_Blocks":
        return self

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._select)

    def _select(self, key: tuple[Any, ...]) -> NDArray[Any]:
        """The values at an integer, a slice or an array of rising indices on each axis."""
        ranges, single = [], []
        for axis, (index, size) in enumerate(zip(key, self.shape, strict=True)):
            if isinstance(index, np.ndarray):
                return self._gather(key, axis)
            if isinstance(index, slice):
                ranges.append(range(size)[index])
            else:
                position = range(size)[index]
                ranges.append(range(position, position + 1))
                single.append(axis)
        return self._block(ranges).squeeze(tuple(single))

    def _gather(self, key: tuple[Any, ...], axis: int) -> NDArray[Any]:
        """Read the indices on `axis` in runs, so that two distant samples cost two samples."""
        indices = key[axis]
        place = sum(isinstance(index, slice | np.ndarray) for index in key[:axis])
        runs = [indices]
        if len(indices) < _LEAST_FILLED * (indices[-1] - indices[0]):
            runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
        parts = []
        for run in runs:
            block = self._select((*key[:axis], slice(run[0], run[-1] + 1), *key[axis + 1 :]))
            parts.append(block.take(run - run[0], axis=place))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=place)

    def _block(self, ranges: list[range]) -> NDArray[Any]:
        if not all(ranges):
            return np.empty([len(each) for each in ranges], self.dtype)
        index = tuple(slice(each.start, each[-1] + 1, each.step) for each in ranges)
        return np.asarray(self.read(index), self.dtype)


@final
class _LazyArray(indexing.LazilyIndexedArray):
    """xarray's lazy array, which would index every single value after a transpose."""

    __slots__ = ()

    def transpose(self, order: Sequence[int]) -> Any:
        def read(index: tuple[slice, ...]) -> NDArray[Any]:
            stored = tuple(index[place] for place in np.argsort(order))
            return np.asarray(self[indexing.BasicIndexer(stored)]).transpose(order)

        return lazy_array([self.shape[axis] for axis in order], self.dtype, read)


@final
class LazyEntries(Mapping[str, Entry]):
    """A file's entries, each made on first use. A file with thousands of arrays opens quickly.

    Args:
        makers: For each key, a function that makes the entry.
    """

    def __init__(self, makers: Mapping[str, Callable[[], Entry]]) -> None:
        self._makers = makers
        self._made: dict[str, Entry] = {}

    def __getitem__(self, key: str) -> Entry:
        if key not in self._made:
            self._made[key] = self._makers[key]()
        return self._made[key]

    def __contains__(self, key: object) -> bool:
        return key in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)
