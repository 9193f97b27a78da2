"""Advances a system in time on Diffrax: the method of lines."""

import math

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach.geometry import Floats
from banach_plugins.sources.equation.collocation import Collocation

#: The explicit method is stable while its step times the fastest rate is below about this.
_STABLE_STEP = 3.0
#: The most multiplications that one explicit solve may take, which is some seconds' work.
_MOST_WORK = 3e10
_MOST_IMPLICIT_SIZE = 800
_MOST_IMPLICIT_STEPS = 4000
#: No step is longer than this share of the time, so that none jumps over a pulse.
_LONGEST_STEP = 0.02


def evolve(
    system: Collocation, times: Floats, tolerance: float, sizes: Floats | None
) -> Floats | None:
    """The state at each of `times`, of shape (time, row, *nodes), or None if the solver failed.

    Args:
        system: The equations at the nodes.
        times: Rising times within the system's span.
        tolerance: The relative error allowed in each step.
        sizes: The size of each row of the state, if a coarser solve has shown it.
    """
    initial, guessed_sizes, fastest_rate = _start(system)
    sizes = np.asarray(guessed_sizes) if sizes is None else sizes
    sizes = np.where(sizes > 0, sizes, sizes.max() or 1.0)
    absolute = jnp.asarray(tolerance * sizes.reshape(-1, *[1] * len(system.shape)))
    arguments = (system, initial, jnp.asarray(times), jnp.asarray(tolerance), absolute)

    # An implicit step factorises a dense matrix, which pays only on a line of nodes.
    may_be_implicit = len(system.shape) <= 1 and initial.size <= _MOST_IMPLICIT_SIZE
    if may_be_implicit:
        most_steps = 2000 + 40 * initial.size
    else:
        most_steps = math.ceil(_MOST_WORK / (12 * initial.size * sum(system.shape)))
    stable_steps = float(fastest_rate) * (system.span[1] - system.span[0]) / _STABLE_STEP
    if not stable_steps > most_steps:
        states, result = _integrate(*arguments, diffrax.Tsit5(), most_steps)
        if result != diffrax.RESULTS.max_steps_reached:
            return np.asarray(states) if result == diffrax.RESULTS.successful else None
    if not may_be_implicit:
        return None
    states, result = _integrate(*arguments, diffrax.Kvaerno5(), _MOST_IMPLICIT_STEPS)
    return np.asarray(states) if result == diffrax.RESULTS.successful else None


def _rates(time: Array, state: Array, system: Collocation) -> Array:
    return system.free * system.values(system.form.terms, time, system.constrained(time, state))


@eqx.filter_jit
def _start(system: Collocation) -> tuple[Array, Array, Array]:
    """The initial state, a guess of each row's size, and the size of the largest eigenvalue."""
    start, end = map(jnp.asarray, system.span)
    initial = system.values(system.form.initial, start, jnp.zeros(system.free.shape))

    def largest(values: Array) -> Array:
        return jnp.abs(values).reshape(len(initial), -1).max(axis=1)

    middle = start + 0.382 * (end - start)
    sizes = largest(system.constrained(middle, initial))
    sizes = jnp.where(
        sizes > 0, sizes, 0.01 * (end - start) * largest(_rates(middle, initial, system))
    )

    _, jacobian = jax.linearize(lambda state: _rates(start, state, system), initial)

    def power_step(vector: Array, _: None) -> tuple[Array, Array]:
        image = jacobian(vector)
        growth = jnp.maximum(jnp.linalg.norm(image), 1e-300)
        return image / growth, jnp.log(growth)

    noise = jnp.asarray(np.random.default_rng(0).standard_normal(initial.shape))
    # A wave's rows take turns to grow, so the mean is over an even number of steps.
    _, growths = jax.lax.scan(power_step, noise, length=20)
    return initial, sizes, jnp.exp(growths[-10:].mean())


@eqx.filter_jit
def _integrate(
    system: Collocation,
    initial: Array,
    times: Array,
    relative: Array,
    absolute: Array,
    solver: diffrax.AbstractSolver,  # type: ignore[type-arg]
    most_steps: int,
) -> tuple[Array, diffrax.RESULTS]:
    start, end = system.span
    controller = diffrax.PIDController(
        rtol=relative,
        atol=absolute,
        pcoeff=0.3,
        icoeff=0.4,
        dtmin=1e-12 * (end - start),
        force_dtmin=False,
        dtmax=_LONGEST_STEP * (end - start),
    )
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(_rates),  # type: ignore[arg-type]
        solver,
        start,
        end,
        1e-6 * (end - start),
        initial,
        args=system,
        saveat=diffrax.SaveAt(ts=jnp.clip(times, start, end)),
        stepsize_controller=controller,
        adjoint=diffrax.ForwardMode(),  # a plain loop, which compiles soonest
        max_steps=most_steps,
        throw=False,
    )
    states = jax.vmap(system.constrained)(times, solution.ys)
    # The initial data stand as they were given, even where they do not meet a face's condition.
    is_start = (times <= start).reshape(-1, *[1] * initial.ndim)
    return jnp.where(is_start, initial, states), solution.result
