"""Joins the channels of aligned arrays, in memory or as a stream from disk."""

import math
from collections.abc import Sequence

import numpy as np

from banach.data.streams import Stream
from banach.geometry.grids import Floats
from banach.io.cases import Indices
from banach.io.views import Joined

#: A set of more bytes than this stays on disk.
STREAMED_BYTES = 2**29


def joined_values(
    arrays: Sequence[Joined],
    rows: Sequence[Indices | None],
    order: Indices,
    features: Floats | None,
    counts: tuple[int, ...],
    shape: tuple[int, ...],
    stream: bool | None,
) -> Floats | Stream:
    """The values of a set of functions, of shape (function, channel, *shape).

    Args:
        arrays: The arrays. One with no spatial axes is repeated at every point.
        rows: For each array, where it has each sample, unless it has them in order.
        order: Which of the arrays' joined channels each of the result's is.
        features: Further channels, of shape (sample or 1, channel, point).
        counts: The sizes of the leading axes that count the functions.
        shape: The mesh's shape.
        stream: Whether to leave the values on disk. With None, large sets are left.
    """
    everything = np.arange(math.prod(counts))
    channels = len(order) + (0 if features is None else features.shape[1])

    def stacked(parts: list[Floats], samples: Indices) -> Floats:
        parts = [np.broadcast_to(part, (*part.shape[:2], *shape)) for part in parts]
        if not np.array_equal(order, np.arange(sum(part.shape[1] for part in parts))):
            parts = [np.concatenate(parts, axis=1).take(order, axis=1)]
        if features is not None:
            parts.append(features[samples % len(features)])
        return np.concatenate(parts, axis=1) if len(parts) > 1 else np.ascontiguousarray(parts[0])

    def read(functions: Indices) -> Floats:
        if len(functions) == 0:
            return np.empty((0, channels, *shape))
        samples, *further = np.unravel_index(functions, counts)
        parts = [
            array.some(samples if kept is None else kept[samples], *further)
            for array, kept in zip(arrays, rows, strict=True)
        ]
        return stacked(parts, samples)

    if stream is None:
        stream = sum(array.bytes for array in arrays) > STREAMED_BYTES
    if stream:
        return Stream(read, everything, (channels, *shape))
    parts = []
    for array, kept in zip(arrays, rows, strict=True):
        whole = array.whole() if kept is None else array.whole()[kept]
        parts.append(whole.reshape(-1, *whole.shape[len(counts) :]))
    return stacked(parts, everything // math.prod(counts[1:]))
