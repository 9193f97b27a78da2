"""Trades time for memory, where a training step would not otherwise fit."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

#: Inside `with short_of_memory(True)`, `rematerialised` stores no values for the gradient.
short_of_memory = jax.make_user_context(False)

_T = TypeVar("_T")


def rematerialised(layer: Callable[..., _T], *arguments: Any) -> _T:
    """`layer(*arguments)`, whose inner values need not be stored for the gradient.

    Call each large layer of a network through this. If training is short of memory, the gradient
    then computes the layer again. Otherwise it makes no difference.
    """
    if not short_of_memory.value:
        return layer(*arguments)
    run = jax.checkpoint(lambda: layer(*arguments))

    def never_run() -> Any:
        return jax.tree.map(jnp.zeros_like, jax.eval_shape(run))

    # Only a branch keeps XLA on a CPU from computing every layer again at the start, all at once.
    result: _T = jax.lax.cond(jax.lax.optimization_barrier(True), run, never_run)
    return result
