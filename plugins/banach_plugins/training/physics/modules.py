"""The phase that learns from unsolved inputs, beside any solved pairs."""

import logging
import math
from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from banach import Operator, Sampled
from banach.components import Draw, Phase, Task
from banach.data import Functions
from banach.residuals import Residual
from banach.training import RelativeError, augment, shuffled_rows
from banach_plugins.training.losses.settings import L2
from banach_plugins.training.physics.losses import EstimatedError, Terms, Unsolved
from banach_plugins.training.supervised.modules import supervised_phase

#: Fresh inputs are drawn before training starts, up to this many numbers in all.
_MOST_FRESH_VALUES = 2**24
#: The solved pairs take between 1 and 4 of every so many steps.
_CYCLE = 8
_PAIRS_FOR_THE_FLOOR = 16

_log = logging.getLogger(__name__)


def physics_phase(task: Task) -> Phase:
    """Steps on unsolved inputs, in turn with steps on the solved pairs if there are any."""
    if task.unsolved is None:
        _log.warning(
            "The equations have no unsolved inputs to learn from, so only the solved pairs and the "
            "conditions are used. Give some as `data.unsolved`."
        )
        return supervised_phase(task)
    assert task.derivatives is not None
    outputs = (task.unsolved.estimates or task.training).outputs
    means, deviations = outputs.channel_moments()
    estimated = EstimatedError(
        Residual.of(task.problem, task.derivatives),
        RelativeError.of(task.loss, task.problem.output, outputs),
        grid=outputs.mesh if task.problem.output.layout == "grid" else None,
        scales=np.where(deviations > 0, deviations, np.abs(means)),
    )
    steps_per_epoch = math.ceil(
        (len(task.training) + len(task.unsolved.training)) / task.batch_size
    )
    inputs = _inputs(task, task.unsolved.training, task.epochs * steps_per_epoch * task.batch_size)
    in_l2 = replace(estimated, error=replace(estimated.error, loss=L2()))
    held_out = task.unsolved.validation

    def transform(sample: Unsolved, key: PRNGKeyArray) -> Unsolved:
        function, own = sample
        if estimated.grid is None:  # a mesh's further arrays would not move with it
            return sample
        shape = (task.problem.output.channels, *estimated.grid.shape)
        blank = Sampled(jnp.zeros(shape, function.values.dtype), estimated.grid)
        return augment(task.problem, task.symmetries, (function, blank), key)[0], own

    phase = Phase(
        name="Training",
        epochs=task.epochs,
        steps_per_epoch=steps_per_epoch,
        data=_arrays(inputs, estimated),
        draw=Draw(
            rows=shuffled_rows(len(inputs), task.batch_size, task.seed),
            transforms=(transform,),
            seed=task.seed,
        ),
        loss=estimated,
        optimizer=task.optimizer,
        validation=_arrays(held_out, estimated) if len(held_out) else None,
        validation_error=lambda operator, each: jnp.asarray(sum(in_l2(operator, each).values())),
    )
    return _with_pairs(phase, task, estimated, len(inputs)) if len(task.training) else phase


def _inputs(task: Task, given: Functions, needed: int) -> Functions:
    """Fresh inputs for the whole run if the source can draw them, and otherwise those `given`."""
    count = min(needed, _MOST_FRESH_VALUES // math.prod(given.values.shape[1:]))
    if count <= len(given):
        return given
    fresh = task.problem.source.fresh_inputs(task.problem, count, task.seed)
    return given if fresh is None else fresh.on(given.mesh)


def _arrays(inputs: Functions, estimated: EstimatedError) -> Unsolved:
    inputs = inputs.loaded()
    return inputs.batch(), estimated.residual.discretisation.arrays(inputs)


def _with_pairs(unsolved: Phase, task: Task, estimated: EstimatedError, inputs: int) -> Phase:
    """The phase, in which some steps take solved pairs instead. Those also choose the epoch."""
    assert task.unsolved is not None
    solved, pairs = supervised_phase(task), task.training.loaded()
    if not pairs.outputs.masked:
        floor = estimated.of_true_outputs(pairs.drawn(_PAIRS_FOR_THE_FLOOR, seed=task.seed))
        estimated = replace(estimated, floor=floor)
    share = len(pairs) / (len(pairs) + len(task.unsolved.training))
    turns = min(max(round(_CYCLE * share), 1), _CYCLE // 2)
    solved_rows = shuffled_rows(len(pairs), task.batch_size, task.seed)
    unsolved_rows = shuffled_rows(inputs, task.batch_size, task.seed)
    zeros = [*estimated.names, *(field.name for field in task.problem.output.quantities)]

    def solved_steps_before(step: Array) -> Array:
        return step * turns // _CYCLE

    def is_solved(step: Array) -> Array:
        return solved_steps_before(step + 1) > solved_steps_before(step)

    def rows(step: Array) -> Array:
        done = solved_steps_before(step)
        of_pairs = jnp.resize(solved_rows(done), (task.batch_size,))
        of_inputs = jnp.resize(unsolved_rows(step - done), (task.batch_size,))
        return jnp.where(is_solved(step), of_pairs, of_inputs)

    def as_unsolved(sample: Any, key: PRNGKeyArray) -> dict[str, Any]:
        return {"unsolved": unsolved.draw.transforms[0](sample[0], key)}

    def as_solved(sample: Any, key: PRNGKeyArray) -> dict[str, Any]:
        return {"solved": solved.draw.transforms[0](sample[1], key)}

    def loss(operator: Operator, sample: dict[str, Any]) -> Terms:
        if "solved" in sample:
            terms = dict(solved.loss(operator, sample["solved"]))
        else:
            terms = estimated(operator, sample["unsolved"])
        return dict.fromkeys(zeros, jnp.zeros_like(next(iter(terms.values())))) | terms

    validating = unsolved if solved.validation is None else solved
    return replace(
        unsolved,
        # The two sets differ in length. Each transform reads only the one that its rows are for.
        data=(unsolved.data, (pairs.inputs.batch(), pairs.outputs.batch(with_mask=True))),
        draw=Draw(
            rows=rows,
            transforms=(as_unsolved, as_solved),
            choose=lambda step, progress: is_solved(step).astype(jnp.int32),
            seed=task.seed,
        ),
        loss=loss,
        validation=validating.validation,
        validation_error=validating.validation_error,
    )
