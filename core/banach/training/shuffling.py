"""Shuffled batches, computed on the device from the step's number alone."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, UInt32

_ROUNDS = 32


def shuffled_rows(
    count: int, batch_size: int, seed: int
) -> Callable[[Int[Array, ""]], Int[Array, " batch"]]:
    """A `Draw.rows` that goes through the samples once in each epoch, in a new order.

    An epoch has ⌈count / batch_size⌉ steps. Its last batch is filled up from its first.

    Args:
        count: The number of samples.
        batch_size: The samples in each step, or all of them if there are fewer.
        seed: Decides the orders.
    """
    size = min(batch_size, count)
    steps_per_epoch = math.ceil(count / size)

    def rows(step: Int[Array, ""]) -> Int[Array, " batch"]:
        epoch, within = jnp.divmod(step.astype(jnp.uint32), steps_per_epoch)
        places = (within * size + jnp.arange(size, dtype=jnp.uint32)) % count
        key = _hashed(_hashed(jnp.uint32(seed)) + epoch)
        return _permuted(places, count, key).astype(jnp.int32)

    return rows


def _permuted(places: UInt32[Array, " n"], count: int, key: Array) -> UInt32[Array, " n"]:
    """Where a random permutation of `count` items sends some places.

    This is the swap-or-not shuffle (Hoang, Morris and Rogaway, 2012). It costs only as much as the
    batch, while sorting a whole permutation at each step would cost more than a small model does.
    """

    def swap_or_not(number: Array, places: Array) -> Array:
        round_key = _hashed(key + number.astype(jnp.uint32))
        partners = (round_key % count + count - places) % count
        swaps = _hashed(round_key ^ jnp.maximum(places, partners)) % 2 == 1
        return jnp.where(swaps, partners, places)

    permuted: Array = jax.lax.fori_loop(np.uint32(0), np.uint32(_ROUNDS), swap_or_not, places)
    return permuted


def _hashed(number: Array) -> Array:
    """MurmurHash3's last stage, which spreads each bit of a 32-bit number over all the others."""
    number = (number ^ (number >> 16)) * np.uint32(0x85EBCA6B)
    number = (number ^ (number >> 13)) * np.uint32(0xC2B2AE35)
    return number ^ (number >> 16)
