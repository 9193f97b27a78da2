"""A few steps towards the solution of a linear least-squares problem."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array


class _State(NamedTuple):
    solution: Array
    residual: Array
    direction: Array
    squared_gradient: Array
    step: Array


def least_squares(
    linear: Callable[[Array], Array], target: Array, like: Array, *, steps: int, tolerance: float
) -> Array:
    """The x that makes ‖linear(x) − target‖ small, by conjugate gradients (CGLS).

    Each step from x = 0 brings x nearer to the solution, so it is safe to stop early. The solvers
    of Lineax treat that as a failure.

    Args:
        linear: A linear function that JAX can transpose.
        target: What it should give.
        like: An array of the shape of x.
        steps: The most steps.
        tolerance: It stops once the residual is this share of the target.
    """
    transposed = jax.linear_transpose(linear, like)
    goal = tolerance**2 * jnp.sum(target**2)

    def goes_on(state: _State) -> Array:
        is_far = jnp.sum(state.residual**2) > goal
        return (state.step < steps) & is_far & (state.squared_gradient > 0)

    def advance(state: _State) -> _State:
        (gradient,) = transposed(state.residual)
        squared = jnp.sum(gradient**2)
        direction = gradient + squared / state.squared_gradient * state.direction
        image = linear(direction)
        length = squared / jnp.maximum(jnp.sum(image**2), np.finfo(image.dtype).tiny)
        solution, residual = state.solution + length * direction, state.residual - length * image
        return _State(solution, residual, direction, squared, state.step + 1)

    zeros = jnp.zeros_like(like)
    first = _State(zeros, target, zeros, jnp.ones((), like.dtype), jnp.zeros((), jnp.int32))
    return jax.lax.while_loop(goes_on, advance, first).solution
