"""Runge–Kutta methods with equal steps."""

import math
from collections.abc import Callable
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach import refuse_if
from banach_plugins.hamilton_jacobi.analysis.quadratic import as_quadratic
from banach_plugins.hamilton_jacobi.dynamics import energy, largest_of_each, velocity
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import State, unpack

Velocity = Callable[[State], State]

_GAUSS_SKEW = math.sqrt(3) / 6
#: Each sweep gains a factor of about 0.3 × step × the flow's Lipschitz constant.
_GAUSS_SWEEPS = 16
_LEAST_DEFAULT_STEPS = 128
_STEPS_PER_RADIAN = 100


def default_steps(equation: Equation) -> int:
    """Enough steps that, in each, a particle from rest crosses at most 1/628 of the box.

    The count depends on no unit. Only a quadratic H tells how fast such a particle is.
    """
    quadratic = as_quadratic(equation)
    if quadratic is None:
        return _LEAST_DEFAULT_STEPS
    lengths = np.array([axis.length for axis in equation.domain.axes])
    radians = 2 * np.pi * equation.time * np.max(quadratic.speeds() / lengths)
    return max(_LEAST_DEFAULT_STEPS, round(_STEPS_PER_RADIAN * float(radians)))


def rk4_step(field: Velocity, state: State, length: float) -> State:
    """The change in one step of the classical Runge–Kutta method."""

    def stage(carry: tuple[State, State], weights: Array) -> tuple[tuple[State, State], None]:
        slope, total = carry
        slope = field(state + length * weights[0] * slope)
        return (slope, total + weights[1] * slope), None

    # Written out, the stages are fused into one expression that repeats the earlier ones.
    tableau = jnp.array([[0, 1 / 6], [1 / 2, 1 / 3], [1 / 2, 1 / 3], [1, 1 / 6]], state.dtype)
    (_, mean_slope), _ = jax.lax.scan(stage, (jnp.zeros_like(state),) * 2, tableau)
    return length * mean_slope


def gauss_step(field: Velocity, state: State, length: float) -> State:
    """The change in one step of the Gauss–Legendre method, or NaN if it does not settle."""

    def sweep(slopes: tuple[State, State], _: None = None) -> tuple[tuple[State, State], None]:
        early, late = slopes
        early = field(state + length * (early / 4 + (1 / 4 - _GAUSS_SKEW) * late))
        late = field(state + length * ((1 / 4 + _GAUSS_SKEW) * early + late / 4))
        return (early, late), None

    slopes, _ = jax.lax.scan(sweep, (jnp.zeros_like(state),) * 2, length=_GAUSS_SWEEPS)
    (early, late), _ = sweep(slopes)
    # Each attribute is judged in its own units. The value feeds back into none of the others.
    change = largest_of_each(early - slopes[0]) + largest_of_each(late - slopes[1])
    size = largest_of_each(late) + largest_of_each(state) / length
    settled = jnp.all((change <= 1000 * float(np.finfo(state.dtype).eps) * size)[:-1])
    return jnp.where(settled, length * (early + late) / 2, jnp.nan)


@eqx.filter_jit
def march(
    step: Callable[[Velocity, State, float], State],
    equation: Equation,
    start: State,
    steps: int,
    max_drift: float,
) -> State:
    """The state after `steps` equal steps, refused if a particle's energy has drifted."""

    @jax.checkpoint
    def advance(change: State, _: None) -> tuple[State, None]:
        field = partial(velocity, equation)
        return change + step(field, start + change, equation.time / steps), None

    # Summed apart from the state, many small changes lose less to rounding.
    change, _ = jax.lax.scan(advance, jnp.zeros_like(start), length=steps)
    end = start + change
    before, after = (energy(equation, *unpack(state)[:2]) for state in (start, end))
    # The mean of p·∇ₚH along each path. Like the spread of H, it ignores a constant added to H.
    kinetic = change[-1] / equation.time + before
    scale = jnp.maximum(jnp.ptp(before), jnp.abs(kinetic).max())
    rounding = 1000 * float(np.finfo(start.dtype).eps) * jnp.maximum(scale, jnp.abs(before).max())
    allowed = jnp.maximum(max_drift * scale, rounding)
    return refuse_if(
        end,
        ~((jnp.abs(after - before) <= allowed).all() & jnp.isfinite(end).all()),
        f"{steps} equal steps do not follow the characteristics: their energy is not conserved",
        hint="raise the solver's `steps`, or use the solver 'adaptive'",
    )
