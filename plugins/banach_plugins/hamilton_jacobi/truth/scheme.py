"""A grid scheme, for the problems that shooting cannot solve.

It is Jiang and Peng's fifth-order WENO with Lax–Friedrichs dissipation, and Shu and Osher's
third-order Runge–Kutta method. Its error is of first order at a kink.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from banach_plugins.hamilton_jacobi.equation import Equation

_COURANT = 0.8
#: However slow the solution is at first, H may change with time.
_LEAST_STEPS = 64
_MOST_STEPS = 200_000


@partial(jax.jit, static_argnums=0)
def march(equation: Equation, lines: Sequence[Array], initial: Array) -> Array:
    """The solution at the nodes of an even grid, which ends on each wall. It is NaN if it blows up.

    Args:
        equation: The problem.
        lines: The nodes' positions on each axis.
        initial: The initial data at the nodes.
    """
    q = jnp.meshgrid(*lines, indexing="ij", sparse=True)
    spacings = [line[1] - line[0] for line in lines]
    periodic = [axis.periodic for axis in equation.domain.axes]

    def energy(p: Sequence[Array], t: Array) -> Any:
        return equation.energy(q, p, jnp, t) + jnp.zeros_like(initial)

    def slopes(u: Array) -> tuple[list[Array], list[Array]]:
        sides = [_one_sided(u, axis, periodic[axis], h) for axis, h in enumerate(spacings)]
        return [left for left, _ in sides], [right for _, right in sides]

    def speeds(u: Array, t: Array) -> Array:
        """A bound on |∂H/∂p| along each axis, over the slopes at each node and between them."""
        left, right = slopes(u)
        largest = []
        for share in (0.0, 0.23, 0.5, 0.77, 1.0):
            p = [a + share * (b - a) for a, b in zip(left, right, strict=True)]
            by_p = jax.grad(lambda p: energy(p, t).sum())(p)
            largest.append(jnp.stack([jnp.nanmax(jnp.abs(each), initial=0) for each in by_p]))
        return 1.1 * jnp.stack(largest).max(axis=0)

    def step(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        count, t, start, least = carry
        longest = equation.time / _LEAST_STEPS
        bounds = speeds(start, t)
        if equation.depends_on_time:
            bounds = jnp.maximum(bounds, speeds(start, t + longest))
        length = _COURANT / jnp.sum(bounds / jnp.stack(spacings))
        length = jnp.minimum(jnp.minimum(length, longest), equation.time - t)

        def stage(u: Array, weights: Array) -> tuple[Array, None]:
            kept, before, after = weights
            left, right = slopes(u)
            mean = [(a + b) / 2 for a, b in zip(left, right, strict=True)]
            rate = -energy(mean, t + before * length)
            for bound, a, b in zip(bounds, left, right, strict=True):
                rate += bound * (b - a) / 2
            u = kept * start + (1 - kept) * (u + length * rate)
            if equation.tube and equation.backward:
                u = jnp.minimum(u, initial)
            return _with_walls(equation, q, u, t + after * length), None

        stages = jnp.array([[0, 0, 1], [3 / 4, 1, 1 / 2], [1 / 3, 1 / 2, 1]])
        end, _ = jax.lax.scan(stage, start, stages)
        return count + 1, t + length, end, jnp.minimum(least, end)

    def is_running(carry: tuple[Array, Array, Array, Array]) -> Array:
        return (carry[0] < _MOST_STEPS) & (carry[1] < equation.time * (1 - 1e-12))

    zero = jnp.zeros((), initial.dtype)
    first = (jnp.zeros((), int), zero, _with_walls(equation, q, initial, zero), initial)
    count, _, end, least = jax.lax.while_loop(is_running, step, first)
    return jnp.where(count < _MOST_STEPS, least if equation.tube else end, jnp.nan)


def _with_walls(equation: Equation, q: Sequence[Array], u: Array, t: Array) -> Array:
    for wall in equation.walls:
        face = (slice(None),) * wall.axis + (slice(-1, None) if wall.outward > 0 else slice(1),)
        u = u.at[face].set(equation.wall_value(wall, q, jnp, t))
    return u


def _one_sided(u: Array, axis: int, periodic: bool, spacing: Array) -> tuple[Array, Array]:
    """The slopes along one axis from the left and from the right."""
    margins = [(0, 0)] * u.ndim
    margins[axis] = (3, 2) if periodic else (3, 3)
    if periodic:
        differences = jnp.pad(jnp.roll(u, -1, axis) - u, margins, mode="wrap")
    else:
        differences = jnp.pad(jnp.diff(u, axis=axis), margins, mode="edge")
    d = [jax.lax.slice_in_dim(differences, k, k + u.shape[axis], axis=axis) for k in range(6)]
    scale = jnp.abs(differences).max() + 1e-100
    bends = [(d[k + 1] - d[k]) / scale for k in range(5)]
    central = (7 * (d[2] + d[3]) - d[1] - d[4]) / 12
    left = central - scale * _correction(*bends[:4])
    right = central + scale * _correction(*bends[:0:-1])
    return left / spacing, right / spacing


def _correction(a: Array, b: Array, c: Array, d: Array) -> Array:
    """What the smoothest stencils add to the central slope, from four second differences."""
    first = 1 / (1e-6 + 13 * (a - b) ** 2 + 3 * (a - 3 * b) ** 2) ** 2
    middle = 6 / (1e-6 + 13 * (b - c) ** 2 + 3 * (b + c) ** 2) ** 2
    last = 3 / (1e-6 + 13 * (c - d) ** 2 + 3 * (3 * c - d) ** 2) ** 2
    total = first + middle + last
    return first / total * (a - 2 * b + c) / 3 + (last / total - 0.5) * (b - 2 * c + d) / 6
