"""The characteristic equations q′ = ∇ₚH, p′ = −∇_q H and z′ = p·∇ₚH − H."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach_plugins.hamilton_jacobi import quick_numpy
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import State, unpack

#: The share of a constant in H that counts towards the unit of u, to stay above its rounding.
_OFFSET_SHARE = 1e-3


def energy(
    equation: Equation, q: Float[Array, "dim *particles"], p: Float[Array, "dim *particles"]
) -> Float[Array, "*particles"]:
    """H(q, p) for each particle."""
    return jnp.broadcast_to(jnp.asarray(equation.energy(q, p, quick_numpy), q.dtype), q.shape[1:])


def energy_gradients(
    equation: Equation, q: Float[Array, "dim *particles"], p: Float[Array, "dim *particles"]
) -> tuple[Float[Array, "dim *particles"], Float[Array, "dim *particles"]]:
    """∇_q H and ∇ₚH for each particle."""
    gradients: tuple[Array, Array] = jax.grad(lambda at: energy(equation, *at).sum())((q, p))
    return gradients


def velocity(equation: Equation, state: State) -> State:
    """The rates (q′, p′, z′) of a state."""
    q, p, _ = unpack(state)
    by_q, by_p = energy_gradients(equation, q, p)
    value_rate = sum(p * by_p) - energy(equation, q, p)
    return jnp.concatenate([by_p, -by_q, value_rate[None]])


def largest_of_each(rows: Float[Array, "rows *particles"]) -> Float[Array, " rows"]:
    """The largest magnitude in each row, over the particles."""
    return jnp.abs(rows).reshape(len(rows), -1).max(axis=1)


class UnitFree(NamedTuple):
    """The characteristic equations in units of their own, for time from 0 to 1.

    The unknown is the change in the state, so that one tolerance means the same whatever the
    units and origins of the axes, of u and of time.

    Attributes:
        rate: The derivative of the change, as a function of (time, change, unused).
        state: The state that a change stands for.
    """

    rate: Callable[[object, State, object], State]
    state: Callable[[State], State]


def unit_free(equation: Equation, start: State) -> UnitFree:
    """The equations for particles that set out from `start`."""
    units = _units(equation, jax.lax.stop_gradient(start))
    units = jnp.expand_dims(units, tuple(range(1, start.ndim)))

    def state(change: State) -> State:
        return start + units * change

    def rate(time: object, change: State, unused: object) -> State:
        return velocity(equation, state(change)) * (equation.time / units)

    return UnitFree(rate, state)


def _units(equation: Equation, start: State) -> Float[Array, " attributes"]:
    """A typical size of each attribute: a radian of the box for q, and how much u may vary."""
    q, p, _ = unpack(start)
    radians = np.array([axis.length / (2 * np.pi) for axis in equation.domain.axes], q.dtype)
    energies = energy(equation, q, p)
    forces, _ = energy_gradients(equation, q, p)
    by_slope = jnp.max(radians * (largest_of_each(p) + equation.time * largest_of_each(forces)))
    by_energy = equation.time * (jnp.ptp(energies) + _OFFSET_SHARE * jnp.abs(energies).max())
    value = jnp.maximum(by_slope, by_energy)
    value = jnp.where(value > 0, value, 1)
    return jnp.concatenate([radians, value / radians, value[None]])
