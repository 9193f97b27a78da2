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
from banach_plugins.hamilton_jacobi.dynamics import energy, velocity
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import State, unpack

Velocity = Callable[[State], State]

_GAUSS_SKEW = math.sqrt(3) / 6
#: Each sweep gains a factor of about 0.3 × step × the flow's Lipschitz constant.
_GAUSS_SWEEPS = 16


def rk4_step(field: Velocity, state: State, length: float) -> State:
    def stage(carry: tuple[State, State], weights: Array) -> tuple[tuple[State, State], None]:
        slope, total = carry
        slope = field(state + length * weights[0] * slope)
        return (slope, total + weights[1] * slope), None

    # Written out, the stages are fused into one expression that repeats the earlier ones.
    tableau = jnp.array([[0, 1 / 6], [1 / 2, 1 / 3], [1 / 2, 1 / 3], [1, 1 / 6]], state.dtype)
    (_, mean_slope), _ = jax.lax.scan(stage, (jnp.zeros_like(state),) * 2, tableau)
    return state + length * mean_slope


def gauss_step(field: Velocity, state: State, length: float) -> State:
    """Solves the stage equations by fixed-point iteration, and gives NaN if that fails."""

    def sweep(slopes: tuple[State, State], _: None = None) -> tuple[tuple[State, State], None]:
        early, late = slopes
        early = field(state + length * (early / 4 + (1 / 4 - _GAUSS_SKEW) * late))
        late = field(state + length * ((1 / 4 + _GAUSS_SKEW) * early + late / 4))
        return (early, late), None

    slopes, _ = jax.lax.scan(sweep, (jnp.zeros_like(state),) * 2, length=_GAUSS_SWEEPS)
    (early, late), _ = sweep(slopes)
    change = jnp.abs(early - slopes[0]).max() + jnp.abs(late - slopes[1]).max()
    settled = change <= 1000 * np.finfo(state.dtype).eps * jnp.abs(late).max()
    return jnp.where(settled, state + length * (early + late) / 2, jnp.nan)


@eqx.filter_jit
def march(
    step: Callable[[Velocity, State, float], State],
    equation: Equation,
    start: State,
    steps: int,
    max_drift: float,
) -> State:
    @jax.checkpoint
    def advance(state: State, _: None) -> tuple[State, None]:
        return step(partial(velocity, equation), state, equation.time / steps), None

    end, _ = jax.lax.scan(advance, start, length=steps)
    before, after = (energy(equation, *unpack(state)[:2]) for state in (start, end))
    scale = jnp.maximum(jnp.abs(before).max(), jnp.abs(end[-1] - start[-1]).max() / equation.time)
    allowed = max(max_drift, 1000 * float(np.finfo(start.dtype).eps)) * scale
    return refuse_if(
        end,
        ~((jnp.abs(after - before) <= allowed).all() & jnp.isfinite(end).all()),
        f"{steps} equal steps do not follow the characteristics: their energy is not conserved",
        hint="raise the solver's `steps`, or use the solver 'adaptive'",
    )
