"""Arrays too large for memory, read a few samples at a time."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, TypeVar, final

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")

Selection = slice | NDArray[Any]

_CHUNK_VALUES = 2**22


@final
@dataclass(frozen=True)
class Stream:
    """Samples on disk. Selecting some reads nothing; `numpy.asarray` reads them."""

    read: Callable[[NDArray[Any]], NDArray[Any]]
    samples: NDArray[Any]
    sample_shape: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.samples), *self.sample_shape

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, selection: Selection) -> "Stream":
        return replace(self, samples=self.samples[selection])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.read(self.samples), dtype)


def spans(count: int, sample_shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of samples that are small enough to hold several of in memory."""
    length = max(1, _CHUNK_VALUES // max(1, math.prod(sample_shape)))
    return (slice(start, start + length) for start in range(0, count, length))


def prefetched(read: Callable[[int], _T]) -> Callable[[int], _T]:
    """`read`, which starts on the next number in the background whenever it gives one."""
    reader, pending = ThreadPoolExecutor(1), dict[int, Future[_T]]()

    def get(number: int) -> _T:
        current = pending.pop(number, None) or reader.submit(read, number)
        pending.clear()
        pending[number + 1] = reader.submit(read, number + 1)
        return current.result()

    return get
