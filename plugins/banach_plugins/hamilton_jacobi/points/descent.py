"""L-BFGS with one evaluation in each pass of its loop.

A line search with a loop of its own would compile the function again, and under `vmap` it would
make every descent wait for the slowest search.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

_MEMORY = 12
#: The first step changes the numbers by about this much, so that it stays in a narrow well.
_FIRST_STEP = 1e-2


class _State(NamedTuple):
    point: Array
    value: Float[Array, ""]
    gradient: Array
    #: The step to try next.
    step: Array
    #: The last steps, and the changes of the gradient over them, the newest first.
    steps: Array
    changes: Array
    evaluations: Int[Array, ""]


def minimise(
    function: Callable[[Array], Array], start: Array, gain: Array | float, limit: Array | int
) -> tuple[Array, Float[Array, ""]]:
    """A local minimum, and the value there, which is infinite if the start has none.

    Args:
        function: Smooth, of numbers that are about 1 in size.
        start: Where to begin.
        gain: It stops when the next step promises less than this.
        limit: The most evaluations.
    """
    evaluate = jax.value_and_grad(lambda flat: function(flat.reshape(start.shape)))

    def goes_on(state: _State) -> Array:
        is_promising = -state.gradient @ state.step > gain
        return (state.evaluations == 0) | (is_promising & (state.evaluations < limit))

    def attempt(state: _State) -> _State:
        value, gradient = evaluate(state.point + state.step)
        change = gradient - state.gradient
        is_curved = state.step @ change > 0
        steps, changes = (
            jnp.where(is_curved, jnp.concatenate([new[None], old[:-1]]), old)
            for new, old in ((state.step, state.steps), (change, state.changes))
        )
        # With no curvature to go by, go downhill twice as far as the last time.
        reach = jnp.where(
            state.evaluations == 0, _FIRST_STEP * start.size**0.5, 2 * jnp.linalg.norm(state.step)
        )
        downhill = -gradient * reach / jnp.linalg.norm(gradient)
        step = jnp.where(is_curved, _newton_step(gradient, steps, changes), downhill)
        evaluations = state.evaluations + 1
        moved = _State(state.point + state.step, value, gradient, step, steps, changes, evaluations)
        stayed = state._replace(step=state.step / 4, evaluations=evaluations)
        is_lower = value < state.value + 1e-4 * state.gradient @ state.step
        accept = partial(jnp.where, is_lower & jnp.isfinite(gradient).all())
        following: _State = jax.tree.map(accept, moved, stayed)
        return following

    flat = start.ravel()
    zero, memory = jnp.zeros_like(flat), jnp.zeros((_MEMORY, flat.size), flat.dtype)
    first = _State(
        flat, jnp.full((), jnp.inf, flat.dtype), zero, zero, memory, memory, jnp.int32(0)
    )
    last = jax.lax.while_loop(goes_on, attempt, first)
    return last.point.reshape(start.shape), last.value


def _newton_step(gradient: Array, steps: Array, changes: Array) -> Array:
    """The two-loop recursion. Rows of zeros have no effect."""
    products = jnp.sum(steps * changes, axis=1)
    inverses = jnp.where(products > 0, 1 / products, 0)

    def backward(vector: Array, row: tuple[Array, ...]) -> tuple[Array, Array]:
        step, change, inverse = row
        share = inverse * (step @ vector)
        return vector - share * change, share

    def forward(vector: Array, row: tuple[Array, ...]) -> tuple[Array, None]:
        step, change, inverse, share = row
        return vector + step * (share - inverse * (change @ vector)), None

    vector, shares = jax.lax.scan(backward, gradient, (steps, changes, inverses))
    vector *= products[0] / (changes[0] @ changes[0])
    return -jax.lax.scan(forward, vector, (steps, changes, inverses, shares), reverse=True)[0]
