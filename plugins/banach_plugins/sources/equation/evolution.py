"""Advances a system in time on Diffrax: the method of lines."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optimistix
from jaxtyping import Array

from banach.geometry import Floats
from banach_plugins.sources.equation.collocation import Collocation
from banach_plugins.sources.equation.exponential import Exponential

_Solver: TypeAlias = diffrax.AbstractSolver[Any]

#: The explicit method is stable while its step times the fastest rate is below about this.
_STABLE_STEP = 2.0
#: The most multiplications that one explicit solve may take, which is some seconds' work.
_MOST_WORK = 3e10
_MOST_IMPLICIT_SIZE = 800
_MOST_IMPLICIT_STEPS = 4000
_MOST_EXPONENTIAL_STEPS = 5000
#: The fewest steps at the first level, so that none jumps over a pulse.
_LEAST_STEPS = 50


def evolve(
    system: Collocation, times: Floats, tolerance: float, level: int, sizes: Floats | None
) -> Floats | None:
    """The state at each of `times`, of shape (time, row, *nodes), or None if the solver failed.

    Args:
        system: The equations at the nodes.
        times: Rising times within the system's span.
        tolerance: The relative error allowed in each step at the first level.
        level: Each level takes shorter steps, so that two levels' difference shows their error.
        sizes: The size of each row of the state, if a coarser solve has shown it.
    """
    initial, guessed_sizes = _start(system)
    sizes = np.asarray(guessed_sizes) if sizes is None else sizes
    sizes = np.where(sizes > 0, sizes, sizes.max() or 1.0)
    least_steps = max(_LEAST_STEPS, len(times) - 1) * (level + 1)
    duration = system.span[1] - system.span[0]
    controller = diffrax.PIDController(
        rtol=jnp.asarray(tolerance / 2**level),
        atol=jnp.asarray(tolerance / 2**level * sizes.reshape(-1, *[1] * len(system.shape))),
        pcoeff=0.3,
        icoeff=0.4,
        dtmin=1e-12 * duration,
        force_dtmin=False,
        dtmax=jnp.asarray(1.001 * duration / least_steps),
    )
    for solver, most_steps in _solvers(system, initial):
        most_steps += 2 * least_steps
        states, result = _integrate(
            system, initial, jnp.asarray(times), solver, controller, most_steps
        )
        if result != diffrax.RESULTS.max_steps_reached:
            return np.asarray(states) if result == diffrax.RESULTS.successful else None
    return None


def _solvers(system: Collocation, initial: Array) -> Iterator[tuple[_Solver, int]]:
    """The methods to try, each with the steps after which it is given up."""
    exponential = Exponential.of(system)
    if exponential is not None:
        yield exponential, _MOST_EXPONENTIAL_STEPS
        return
    # An implicit step factorises a dense matrix, which pays only on a line of nodes.
    may_be_implicit = len(system.shape) <= 1 and initial.size <= _MOST_IMPLICIT_SIZE
    if may_be_implicit:
        most_steps = 4000 + 80 * initial.size
    else:
        most_steps = math.ceil(_MOST_WORK / (6 * initial.size * sum(system.shape)))
    duration = system.span[1] - system.span[0]
    if not float(_fastest_rate(system, initial)) * duration > _STABLE_STEP * most_steps:
        # Tsit5 slowly amplifies a field's shortest waves, unseen by its error estimate.
        yield (diffrax.Bosh3() if system.shape else diffrax.Tsit5()), most_steps
    if may_be_implicit:
        # Diffrax's own root finder takes rounding errors for divergence near a steady state.
        chord = diffrax.with_stepsize_controller_tols(optimistix.Chord)()
        yield diffrax.Kvaerno5(root_finder=chord), _MOST_IMPLICIT_STEPS


@eqx.filter_jit
def _start(system: Collocation) -> tuple[Array, Array]:
    """The initial state, and a guess of the size that each row reaches."""
    start, end = map(jnp.asarray, system.span)
    initial = system.values(system.form.initial, start, jnp.zeros(system.free.shape))

    def largest(values: Array) -> Array:
        return jnp.abs(values).reshape(len(initial), -1).max(axis=1)

    later = start + 0.382 * (end - start)
    sizes = largest(system.constrained(later, initial))
    growth = 0.1 * (end - start) * largest(system.rates(later, initial))
    return initial, jnp.where(sizes > 0, sizes, growth)


@eqx.filter_jit
def _fastest_rate(system: Collocation, initial: Array) -> Array:
    """The size of the Jacobian's largest eigenvalue, by the power method."""
    _, jacobian = jax.linearize(partial(system.rates, jnp.asarray(system.span[0])), initial)

    def power_step(vector: Array, _: None) -> tuple[Array, Array]:
        image = jacobian(vector)
        growth = jnp.maximum(jnp.linalg.norm(image), 1e-300)
        return image / growth, jnp.log(growth)

    noise = jnp.asarray(np.random.default_rng(0).standard_normal(initial.shape))
    # A wave's rows take turns to grow, so the mean is over an even number of steps.
    _, growths = jax.lax.scan(power_step, noise, length=20)
    return jnp.exp(growths[-10:].mean())


@eqx.filter_jit
def _integrate(
    system: Collocation,
    initial: Array,
    times: Array,
    solver: _Solver,
    controller: diffrax.AbstractAdaptiveStepSizeController[Any, Any],
    most_steps: int,
) -> tuple[Array, diffrax.RESULTS]:
    start, end = system.span
    times = jnp.clip(times, start, end)
    if isinstance(solver, Exponential):  # it has no interpolant between its steps
        controller = diffrax.ClipStepSizeController(controller, step_ts=times)
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(lambda time, state, system: system.rates(time, state)),
        solver,
        start,
        end,
        1e-5 * (end - start),
        initial,
        args=system,
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=controller,
        adjoint=diffrax.ForwardMode(),  # a plain loop, which compiles soonest
        max_steps=most_steps,
        throw=False,
    )
    states = jax.vmap(system.constrained)(times, solution.ys)
    # The initial data stand as they were given, even where they do not meet a face's condition.
    is_start = (times <= start).reshape(-1, *[1] * initial.ndim)
    return jnp.where(is_start, initial, states), solution.result
