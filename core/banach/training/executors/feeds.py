"""How a phase's data reach the device: all at once, or a batch at a time."""

import math
from abc import ABC, abstractmethod
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree
from numpy.typing import NDArray

from banach.data.pairs import Pairs
from banach.data.trajectories import Windows
from banach.data.window import WindowPool
from banach.runtime.batching import current_device
from banach.runtime.hardware import Hardware
from banach.runtime.memory import device_memory

#: Pairs stay on the device if they take no more than this share of its memory.
_RESIDENT_SHARE = 1 / 8
#: On a CPU they would be a second copy, which gains little once the samples are large.
_MOST_RESIDENT_ON_CPU = 2**27


class Feed(ABC):
    """A set of samples. Some are first `read`, in any thread, and then put `on_device`."""

    count: int

    @abstractmethod
    def read(self, rows: NDArray[np.int32]) -> Any:
        """Do the slow part of fetching some samples, without using JAX."""

    @abstractmethod
    def on_device(self, read: Any) -> tuple[PyTree, NDArray[np.int32]]:
        """Arrays that hold the samples that were read, and the row of each within them."""

    def fetch(self, rows: NDArray[np.int32]) -> tuple[PyTree, NDArray[np.int32]]:
        """`read`, and then `on_device`."""
        return self.on_device(self.read(rows))


@final
class Resident(Feed):
    """Samples that all stay on the device, as `arrays`."""

    def __init__(self, arrays: PyTree) -> None:
        self.arrays = jax.tree.map(jnp.asarray, arrays)
        self.count = count_of(self.arrays)

    def read(self, rows: NDArray[np.int32]) -> NDArray[np.int32]:
        return rows

    def on_device(self, read: NDArray[np.int32]) -> tuple[PyTree, NDArray[np.int32]]:
        return self.arrays, read


@final
class Streamed(Feed):
    """Samples that stay on disk, or in the host's memory, until a step needs them."""

    def __init__(self, samples: Pairs | Windows) -> None:
        self.count = len(samples)
        self._samples = samples

    def read(self, rows: NDArray[np.int32]) -> Pairs | Windows:
        return self._samples[rows].loaded()

    def on_device(self, read: Pairs | Windows) -> tuple[PyTree, NDArray[np.int32]]:
        return _as_arrays(read), np.arange(len(read), dtype=np.int32)


def feed_of(data: Any, hardware: Hardware) -> Feed:
    """The feed that suits a phase's `data` or `validation`."""
    if isinstance(data, Windows):
        values, is_streamed = data.trajectories.size, data.trajectories.is_streamed
    elif isinstance(data, Pairs):
        sides = (data.inputs, data.outputs)
        values = sum(math.prod(side.values.shape) for side in sides)
        is_streamed = any(side.is_streamed for side in sides)
    else:
        return Resident(data)
    size = np.dtype(hardware.dtype).itemsize * values
    limit = _RESIDENT_SHARE * device_memory(hardware)
    if current_device().platform == "cpu":
        limit = min(limit, _MOST_RESIDENT_ON_CPU)
    if size > limit or is_streamed:
        return Streamed(data)
    return Resident(_as_arrays(data))


def count_of(arrays: PyTree) -> int:
    """The number of samples in what a feed has put on the device."""
    return len(arrays if isinstance(arrays, WindowPool) else jax.tree.leaves(arrays)[0])


def _as_arrays(samples: Pairs | Windows) -> PyTree:
    if isinstance(samples, Windows):
        return samples.on_device()
    return samples.inputs.batch(), samples.outputs.batch(with_mask=True)
