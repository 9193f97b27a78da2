"""The phase that trains a time step on short rollouts, and validates it on longer ones."""

import math
from dataclasses import replace
from functools import partial
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Operator, PointSet, Sampled
from banach.components import Draw, Phase, Task
from banach.data import Window
from banach.operator import unroll
from banach.training import RelativeError, augment_window, shuffled_rows
from banach_plugins.training.losses.settings import L2
from banach_plugins.training.supervised.modules import Terms, supervised_phase
from banach_plugins.training.unrolled import windows

#: A validation rollout that blows up counts as this error, so that epochs can still be compared.
_BLOWN_UP = 1e3


def unrolled_phase(
    task: Task,
    *,
    steps: int | None,
    single: float,
    pushforward: bool,
    noise: float,
    rematerialise: bool,
    validation_steps: int,
    points: int | Literal["all"] | None,
) -> Phase:
    """Passes over all windows of the training runs. The keywords are the settings of `Unrolled`."""
    runs = task.training.trajectories
    if runs is None:  # loose pairs have no later steps to roll out to
        return supervised_phase(task, points)
    training = windows.training_windows(runs, steps)
    held_out = task.validation.trajectories if len(task.validation) else None
    error = RelativeError.of(task.loss, task.problem.output, task.training.outputs)
    deviations = noise * windows.typical_change(task.training, runs.history)
    points = points or task.approximator.recipe.points
    can_subset = isinstance(runs.mesh, PointSet) and not task.problem.output.masked

    def varied(window: Window, key: PRNGKeyArray, *, is_single: bool) -> Window:
        step_key, symmetry_key, points_key, noise_key = jax.random.split(key, 4)
        if is_single:
            window = windows.one_step_of(window, step_key)
        window = augment_window(task.problem, task.symmetries, window, symmetry_key)
        if can_subset and isinstance(points, int) and points < runs.mesh.size:
            window = windows.on_some_points(window, points, points_key)
        return windows.with_noise(window, deviations, noise_key) if noise else window

    def choose(step: Array, progress: Array) -> Array:
        return jnp.where(progress < single, 1, 0)

    def loss(operator: Operator, window: Window) -> Terms:
        if pushforward:
            return pushforward_error(error, operator, window)
        return rollout_error(error, operator, window, rematerialise=rematerialise)

    def validation_error(operator: Operator, window: Window) -> Float[Array, ""]:
        # Epochs are compared in L², whatever norm trains them.
        total = sum(rollout_error(replace(error, loss=L2()), operator, window).values())
        return jnp.where(total < _BLOWN_UP, total, _BLOWN_UP)

    draw = Draw(
        rows=shuffled_rows(len(training), task.batch_size, task.seed),
        transforms=(partial(varied, is_single=False),),
        seed=task.seed,
    )
    if single > 0 and training.steps > 1:
        both = (partial(varied, is_single=False), partial(varied, is_single=True))
        draw = replace(draw, transforms=both, choose=choose)
    return Phase(
        name="Training",
        epochs=task.epochs,
        # An epoch is as long as one over the pairs, so `epochs` means the same for any `steps`.
        steps_per_epoch=math.ceil(len(task.training) / task.batch_size),
        data=training,
        draw=draw,
        loss=loss,
        optimizer=task.optimizer,
        validation=held_out and windows.validation_windows(held_out, validation_steps),
        validation_error=validation_error,
    )


def rollout_error(
    error: RelativeError, operator: Operator, window: Window, *, rematerialise: bool = False
) -> Terms:
    """Each field's error, as a mean over the steps of a rollout through the window."""
    steps = _steps_in(window)
    if steps == 1:
        # Outside a loop, the trainer can share more of the work among a batch's samples.
        return error(operator(window.input(), window.mesh), window.target(0))

    def of_step(state: Array, step: Array) -> Terms:
        return error(Sampled(state, window.mesh), window.target(step))

    states = unroll(operator, window, steps, rematerialise=rematerialise)
    terms = jax.vmap(of_step)(states, jnp.arange(steps, dtype=jnp.int32))
    return {name: by_step.mean() for name, by_step in terms.items()}


def pushforward_error(error: RelativeError, operator: Operator, window: Window) -> Terms:
    """The mean error of the window's first and last steps, with no gradient through the others."""
    steps = _steps_in(window)
    if steps == 1:
        return rollout_error(error, operator, window)
    arrays, rest = eqx.partition(operator, eqx.is_array)
    passed = unroll(eqx.combine(jax.lax.stop_gradient(arrays), rest), window, steps - 1)
    first = error(operator(window.input(), window.mesh), window.target(0))
    last = rollout_error(error, operator, window.advanced(passed))
    return {name: (first[name] + last[name]) / 2 for name in first}


def _steps_in(window: Window) -> int:
    assert window.targets is not None
    return len(window.targets)
