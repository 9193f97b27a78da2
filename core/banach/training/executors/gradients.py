"""The gradient of a weighted sum of losses, a few samples at a time."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from banach.runtime.batching import current_device
from banach.training.executors import cpu_loops

#: The named scalars whose sum is the loss.
Terms: TypeAlias = dict[str, Array]


def total_loss(terms: Terms) -> Array:
    """The sum of the terms."""
    return jnp.asarray(sum(terms[name] for name in sorted(terms)))


def terms_and_gradient(
    loss: Callable[[PyTree, PyTree], Terms],
    weights: PyTree,
    batch: PyTree,
    shares: Float[Array, " batch"],
    at_once: int,
) -> tuple[Terms, PyTree]:
    """Σ share × `loss(weights, sample)`, term by term, and the gradient of the terms' sum.

    Args:
        loss: Gives one sample's terms.
        weights: What the gradient is taken in.
        batch: The samples, along the first axis of each array.
        shares: Each sample's weight in the sum.
        at_once: How many samples run together. It must divide their number.
    """

    def of_several(weights: PyTree, batch: PyTree, shares: Array) -> tuple[Array, Terms]:
        each = jax.vmap(loss, (None, 0))(weights, batch)
        terms = {name: jnp.sum(shares * term) for name, term in each.items()}
        return total_loss(terms), terms

    def of_one(weights: PyTree, sample: PyTree, share: Array) -> tuple[Array, Terms]:
        terms = {name: share * term for name, term in loss(weights, sample).items()}
        return total_loss(terms), terms

    if at_once == len(shares):
        gradient, terms = jax.grad(of_several, has_aux=True)(weights, batch, shares)
        return terms, gradient
    if at_once > 1:
        batch, shares = jax.tree.map(
            lambda each: each.reshape(-1, at_once, *each.shape[1:]), (batch, shares)
        )
    of_group = jax.grad(of_several if at_once > 1 else of_one, has_aux=True)
    summed = cpu_loops.summed if current_device().platform == "cpu" else _summed
    gradient, terms = summed(partial(of_group, weights), batch, shares)
    return terms, gradient


def _summed(function: Callable[..., PyTree], *arguments: PyTree) -> PyTree:
    """The sum of `function` over its arguments' first axis, as a plain loop."""

    def add(total: PyTree, group: PyTree) -> tuple[PyTree, None]:
        return jax.tree.map(jnp.add, total, function(*group)), None

    shapes = jax.eval_shape(function, *jax.tree.map(lambda each: each[0], arguments))
    return jax.lax.scan(add, jax.tree.map(jnp.zeros_like, shapes), arguments)[0]
