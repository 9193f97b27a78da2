"""Runs a function of one sample over a batch, in the way that is fastest for its size."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PyTree


def map_batch(function: Callable[[Any], Any], batch: PyTree, *, one_by_one: bool) -> Any:
    return jax.lax.map(function, batch) if one_by_one else jax.vmap(function)(batch)


def mean_and_gradient(
    loss: Callable[[Any, Any], jax.Array], weights: PyTree, batch: PyTree, *, one_by_one: bool
) -> tuple[jax.Array, PyTree]:
    """The mean of `loss(weights, sample)` over a batch, and its gradient in the weights."""
    if not one_by_one:
        return jax.value_and_grad(lambda w: jax.vmap(loss, (None, 0))(w, batch).mean())(weights)

    def add_sample(total: PyTree, sample: PyTree) -> tuple[PyTree, jax.Array]:
        value, gradient = jax.value_and_grad(loss)(weights, sample)
        return jax.tree.map(jnp.add, total, gradient), value

    total, values = jax.lax.scan(add_sample, jax.tree.map(jnp.zeros_like, weights), batch)
    return values.mean(), jax.tree.map(lambda gradient: gradient / len(values), total)
