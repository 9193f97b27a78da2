"""Takes the points of a large mesh a chunk at a time, which bounds a network's memory."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

#: A mesh of more points than this is taken in chunks.
_MOST_AT_ONCE = 2**14
#: The points in a chunk, whose activations then stay in a processor's cache.
_CHUNK = 2**11


def chunked(values: Float[Array, "channels *shape"]) -> Float[Array, "chunks channels points"]:
    """The points in equal chunks. The last is filled up with zeros."""
    values = values.reshape(len(values), -1)
    count = values.shape[1]
    # An exported model's count is a symbol.
    if not isinstance(count, int) or count <= _MOST_AT_ONCE:
        return values[None]
    chunks = math.ceil(count / _CHUNK)
    padded = jnp.pad(values, ((0, 0), (0, chunks * _CHUNK - count)))
    return padded.reshape(len(values), chunks, _CHUNK).swapaxes(0, 1)


def joined(chunks: Array, shape: tuple[Any, ...]) -> Array:
    """The inverse of `chunked`, for a mesh of this shape."""
    if len(chunks) == 1:
        return chunks.reshape(chunks.shape[1], *shape)
    values = chunks.swapaxes(0, 1).reshape(chunks.shape[1], -1)
    return values[:, : math.prod(shape)].reshape(-1, *shape)


def for_each_chunk(function: Callable[..., Any], *arrays: Array) -> Any:
    """Map a function over the first axis of its arguments, one chunk after another."""
    if len(arrays[0]) > 1:
        return jax.lax.map(lambda chunks: function(*chunks), arrays)
    return jax.tree.map(lambda result: result[None], function(*(array[0] for array in arrays)))
