"""The gradient of a weighted sum of losses, a few samples at a time."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from banach.training.loops import summed

Loss = Callable[[PyTree, PyTree], Float[Array, ""]]


def loss_and_gradient(
    loss: Loss, weights: PyTree, batch: PyTree, shares: Float[Array, " batch"], at_once: int
) -> tuple[Array, PyTree]:
    """Σ share × `loss(weights, sample)`, and its gradient. `at_once` must divide the batch."""

    def of_several(weights: PyTree, batch: PyTree, shares: Array) -> Array:
        return jnp.sum(shares * jax.vmap(loss, (None, 0))(weights, batch))

    def of_one(weights: PyTree, sample: PyTree, share: Array) -> Array:
        return share * loss(weights, sample)

    if at_once == len(shares):
        return jax.value_and_grad(of_several)(weights, batch, shares)
    if at_once > 1:
        batch, shares = jax.tree.map(
            lambda each: each.reshape(-1, at_once, *each.shape[1:]), (batch, shares)
        )
    term = jax.value_and_grad(of_several if at_once > 1 else of_one)
    total: tuple[Array, PyTree] = summed(partial(term, weights), batch, shares)
    return total
