"""Loops that keep their working memory fixed, however many points there are."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PyTree

_Carry = TypeVar("_Carry")

#: The numbers that one chunk may work on: about what a processor's cache holds.
_WORKING_SET = 2**17


def chunk_size(cost: int) -> int:
    """How many items to take at once, if each works on `cost` numbers."""
    return max(16, _WORKING_SET // cost)


def map_in_chunks(function: Callable[..., PyTree], *arrays: PyTree, cost: int) -> Any:
    """`vmap(function)(*arrays)`, where one call works on about `cost` numbers."""
    count = len(jax.tree.leaves(arrays)[0])
    chunks = math.ceil(count / chunk_size(cost))
    if chunks == 1:
        return jax.vmap(function)(*arrays)
    # `lax.map` would compile the function again for a last, shorter chunk.
    size = math.ceil(count / chunks)
    rows = jnp.minimum(jnp.arange(chunks * size), count - 1).reshape(chunks, size)
    chunked = jax.tree.map(lambda array: array[rows], arrays)
    results = jax.lax.map(jax.checkpoint(lambda chunk: jax.vmap(function)(*chunk)), chunked)
    return jax.tree.map(lambda result: result.reshape(-1, *result.shape[2:])[:count], results)


def fold_ragged(
    visit: Callable[
        [_Carry, Int[Array, " size"], Int[Array, " size"], Bool[Array, " size"]], _Carry
    ],
    carry: _Carry,
    lengths: Int[Array, " rows"],
    *,
    size: int,
) -> _Carry:
    """Go through rows of unequal `lengths`, `size` entries at a time.

    `visit(carry, row, column, real)` gives the next carry. Only the last call has entries that
    are not `real`.
    """
    ends = jnp.cumsum(lengths)

    def advance(state: tuple[Array, _Carry]) -> tuple[Array, _Carry]:
        done, carry = state
        entries = done + jnp.arange(size)
        rows = jnp.minimum(jnp.searchsorted(ends, entries, side="right"), len(ends) - 1)
        columns = entries - (ends[rows] - lengths[rows])
        return done + size, visit(carry, rows, columns, entries < ends[-1])

    start = jnp.zeros((), ends.dtype)
    return jax.lax.while_loop(lambda state: state[0] < ends[-1], advance, (start, carry))[1]
