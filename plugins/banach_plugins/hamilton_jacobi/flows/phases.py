"""Trains a flow. A sample of these phases is a whole set of characteristics."""

import math
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from banach import Operator
from banach.components import Draw, Phase, Task
from banach_plugins.hamilton_jacobi.flows.modules import NetworkFlow, one_step_of
from banach_plugins.hamilton_jacobi.flows.samples import solved, starting_states
from banach_plugins.hamilton_jacobi.solvers.settings import CharacteristicSolver
from banach_plugins.hamilton_jacobi.source.settings import equation_of
from banach_plugins.particles.states import State, unpack

#: Where characteristics start, and where they end.
Paths = tuple[State, State]

_DEFAULT_SAMPLES = {1: 1024, 2: 4096, 3: 8192}
_DEFAULT_LBFGS_STEPS = {1: 15_000, 2: 4000, 3: 2000}
#: Minibatches are drawn from this many times more characteristics than L-BFGS sees.
_POOL = 8
#: The state's own errors matter less than the solution's, but Hermite fits read the momenta.
_STATE_WEIGHT = 0.01
_LBFGS_STEPS_PER_EPOCH = 100


def flow_phases(
    task: Task,
    solver: CharacteristicSolver,
    *,
    max_momentum: float,
    steps: int,
    steps_per_epoch: int,
    samples: int | None,
    lbfgs_steps: int | None,
    lbfgs_memory: int,
) -> tuple[Phase, ...]:
    """Descent on minibatches of solved characteristics, and then L-BFGS on a fixed set."""
    equation = one_step_of(equation_of(task.problem), steps)
    count = samples or _DEFAULT_SAMPLES[equation.domain.dimension]
    starts = starting_states(equation, max_momentum, (_POOL + 1) * count, task.seed)
    ends = solved(equation, solver, starts)

    def as_one_sample(particles: slice) -> tuple[Any, Any]:
        return starts[None, :, particles], ends[None, :, particles]

    def minibatch(pool: Paths, key: PRNGKeyArray) -> Paths:
        chosen = jax.random.randint(key, (min(task.batch_size, count),), 0, _POOL * count)
        return pool[0][:, chosen], pool[1][:, chosen]

    descent = Phase(
        name="Fitting the flow",
        epochs=task.epochs,
        steps_per_epoch=steps_per_epoch,
        data=as_one_sample(slice(_POOL * count)),
        draw=Draw(transforms=(minibatch,), seed=task.seed),
        loss=lambda operator, paths: {"flow": _loss(operator, paths)},
        optimizer=task.optimizer,
        validation=as_one_sample(slice(-count, None)),
        validation_error=_largest_error,
        stages=("approximator",),
    )
    if lbfgs_steps is None:
        lbfgs_steps = _DEFAULT_LBFGS_STEPS[equation.domain.dimension]
    polish = replace(
        descent,
        name="L-BFGS",
        epochs=math.ceil(lbfgs_steps / _LBFGS_STEPS_PER_EPOCH),
        steps_per_epoch=_LBFGS_STEPS_PER_EPOCH,
        data=as_one_sample(slice(count)),
        draw=Draw(),
        optimizer=_lbfgs(lbfgs_memory),
        line_search=True,
    )
    return (descent, polish) if polish.epochs else (descent,)


def _flow_of(operator: Operator) -> NetworkFlow:
    assert isinstance(operator.approximator, NetworkFlow)
    return operator.approximator


def _errors(operator: Operator, paths: Paths) -> tuple[State, Float[Array, " particles"]]:
    """The errors in the state, and those that they cause in the solution.

    A particle that lands δq astray should carry a value higher by p·δq, since ∇u = p.
    """
    errors = _flow_of(operator).unguarded(paths[0]) - paths[1]
    astray, _, excess = unpack(errors)
    return errors, excess - jnp.sum(unpack(paths[1])[1] * astray, axis=0)


def _largest_error(operator: Operator, paths: Paths) -> Float[Array, ""]:
    return jnp.abs(_errors(operator, paths)[1]).max()


def _loss(operator: Operator, paths: Paths) -> Float[Array, ""]:
    """The logarithm of the mean square error, in units of each attribute's spread.

    The logarithm keeps the optimisers' tolerances meaningful as the error shrinks.
    """
    in_state, in_solution = _errors(operator, paths)
    spread = _flow_of(operator).changes.deviation.value[:, None]
    # Pure advection leaves u as it is, up to rounding, and then p·δq sets the scale.
    moves = jnp.sum((unpack(paths[1])[1] * unpack(spread)[0]) ** 2, axis=0).mean()
    variance = spread[-1, 0] ** 2 + moves
    solution = jnp.mean(in_solution**2) / jnp.where(variance > 0, variance, 1)
    state = jnp.mean((in_state / jnp.where(spread > 0, spread, 1)) ** 2)
    return jnp.log(solution + _STATE_WEIGHT * state + np.finfo(state.dtype).eps ** 2)


def _lbfgs(memory: int) -> optax.GradientTransformationExtraArgs:
    """Optax's L-BFGS on one flat vector, where its two loops take a fraction of the time."""
    flat = optax.lbfgs(memory_size=memory)

    def update(
        gradient: PyTree, state: PyTree, weights: PyTree, *, value: Array, value_fn: Any, **_: Any
    ) -> tuple[PyTree, PyTree]:
        vector, unravel = ravel_pytree(weights)

        def loss(trial: Array) -> Any:
            return value_fn(unravel(trial))

        slope = ravel_pytree(gradient)[0]
        step, state = flat.update(slope, state, vector, value=value, grad=slope, value_fn=loss)
        return unravel(step), state

    return optax.GradientTransformationExtraArgs(lambda w: flat.init(ravel_pytree(w)[0]), update)
