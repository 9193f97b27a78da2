"""Runs many steps, and their validation, in one compiled loop."""

from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, PyTree

from banach.nn.sharding import dividing_among
from banach.runtime.memory import program_bytes
from banach.training.executors.base import MOST_STEPS, Dispatch, Executor, Outcome, Weights
from banach.training.executors.feeds import Resident
from banach.training.executors.gradients import Terms, total_loss
from banach.training.executors.plans import Plan
from banach.training.executors.step import Batch, candidate
from banach.training.executors.workload import Workload


class _Constants(NamedTuple):
    """The arrays that are the same for every dispatch."""

    fixed: Weights
    training: PyTree
    validation: PyTree


class _Schedule(NamedTuple):
    """A `Dispatch`, padded so that one program serves for any number of steps."""

    first: Any
    length: Any
    progress: Any
    ends_epoch: Any
    best_error: Any


class _Descent(NamedTuple):
    """What each step changes."""

    done: Array
    is_finite: Array
    weights: Weights
    optimizer: PyTree
    terms: Terms


class _Selection(NamedTuple):
    """What each validation changes."""

    errors: Array
    best_error: Array
    best: Weights


@final
class OnDevice(Executor):
    """For one process whose data are on its device or devices. Python only starts each loop."""

    def __init__(self, workload: Workload, plan: Plan) -> None:
        self.plan = plan
        self._workload = workload
        self._step = workload.step
        assert isinstance(workload.training, Resident)
        held_out = workload.validation.arrays if isinstance(workload.validation, Resident) else None
        constants = _Constants(self._step.fixed, workload.training.arrays, held_out)
        self._constants = workload.on_all_devices(constants)
        nothing = self._padded(Dispatch(0, np.zeros(1), np.zeros(0, bool), np.inf))
        arguments = (self._step.weights, workload.optimizer_shapes, self._constants, nothing)
        self.program = workload.lowered(self._train, *arguments).compile()
        self.peak_bytes = program_bytes(self.program)

    def run(self, weights: Weights, optimizer: PyTree, dispatch: Dispatch) -> Outcome:
        start = self._workload.on_all_devices((weights, optimizer))
        results = self.program(*start, self._constants, self._padded(dispatch))
        descent, selection = self._workload.on_first_device(results)
        done = int(descent.done)
        terms = {name: np.asarray(term)[:done] for name, term in descent.terms.items()}
        errors = np.asarray(selection.errors)[:done]
        return Outcome(descent.weights, descent.optimizer, terms, errors, selection.best)

    def _padded(self, dispatch: Dispatch) -> _Schedule:
        dtype = np.dtype(self._step.hardware.dtype)
        progress = np.zeros(MOST_STEPS + 1, dtype)
        progress[: len(dispatch) + 1] = dispatch.progress
        ends_epoch = np.zeros(MOST_STEPS, bool)
        ends_epoch[: len(dispatch)] = dispatch.ends_epoch
        first, length = np.int32(dispatch.first), np.int32(len(dispatch))
        return _Schedule(first, length, progress, ends_epoch, dtype.type(dispatch.best_error))

    def _train(
        self, weights: Weights, optimizer: PyTree, constants: _Constants, schedule: _Schedule
    ) -> tuple[_Descent, _Selection]:
        """The whole compiled program: a loop over epochs, around a loop over steps."""

        def goes_on(descent: _Descent) -> Any:
            return descent.is_finite & (descent.done < schedule.length)

        def ended_epoch(descent: _Descent) -> Any:
            return schedule.ends_epoch[descent.done - 1]

        def step(descent: _Descent) -> _Descent:
            return self._take_step(descent, constants, schedule)

        def epoch(carry: tuple[_Descent, _Selection]) -> tuple[_Descent, _Selection]:
            start, selection = carry
            descent = jax.lax.while_loop(
                lambda now: goes_on(now) & ((now.done == start.done) | ~ended_epoch(now)),
                step,
                start,
            )
            selection = jax.lax.cond(
                descent.is_finite & ended_epoch(descent),
                lambda: self._validate(descent, selection, constants),
                lambda: selection,
            )
            return descent, selection

        blank = jnp.zeros(MOST_STEPS, self._step.hardware.dtype)
        terms = dict.fromkeys(self._workload.term_shapes, blank)
        descent = _Descent(jnp.int32(0), jnp.bool_(True), weights, optimizer, terms)
        if constants.validation is None:
            unchosen = _Selection(blank, schedule.best_error, {})
            return jax.lax.while_loop(goes_on, step, descent), unchosen
        selection = _Selection(blank, schedule.best_error, weights)
        return jax.lax.while_loop(lambda carry: goes_on(carry[0]), epoch, (descent, selection))

    def _take_step(self, descent: _Descent, constants: _Constants, schedule: _Schedule) -> _Descent:
        done = descent.done
        number = schedule.first + done
        rows = self._workload.rows(number)
        batch = Batch(constants.training, rows, number, schedule.progress[done])
        terms, gradient = self._gradient(descent, constants.fixed, batch)
        weights, optimizer = self._step.update(
            descent.weights, descent.optimizer, constants.fixed, batch, (terms, gradient)
        )
        logged = {name: log.at[done].set(terms[name]) for name, log in descent.terms.items()}
        return _Descent(done + 1, jnp.isfinite(total_loss(terms)), weights, optimizer, logged)

    def _gradient(self, descent: _Descent, fixed: Weights, batch: Batch) -> tuple[Terms, Weights]:
        """The batch's terms and gradient. A line search may already have found them."""
        workload, phase = self._workload, self._step.phase
        share = self.plan.share(workload.batch_size, self._step.hardware.dtype)

        def computed() -> tuple[Terms, Weights]:
            on_device = jax.tree.map(jnp.asarray, share)
            return self._step.gradient(
                descent.weights, fixed, batch, on_device, self.plan, workload.mesh
            )

        batch_repeats = phase.draw.rows is None and not phase.draw.transforms
        if not (phase.line_search and batch_repeats and len(workload.term_shapes) == 1):
            return computed()
        # Optax's line searches keep the loss and the gradient at the point where they stopped.
        value, gradient = (optax.tree.get(descent.optimizer, key) for key in ("value", "grad"))
        if value is None or gradient is None:
            return computed()
        as_weights = ravel_pytree(descent.weights)[1]
        kept = dict.fromkeys(workload.term_shapes, value), as_weights(ravel_pytree(gradient)[0])
        found: tuple[Terms, Weights] = jax.lax.cond(jnp.isfinite(value), lambda: kept, computed)
        return found

    def _validate(self, descent: _Descent, before: _Selection, constants: _Constants) -> _Selection:
        weights = candidate(descent.weights, descent.optimizer)
        with dividing_among(self._workload.mesh if self.plan.divides_fields else None):
            errors = self._step.errors(
                weights, constants.fixed, constants.validation, self.plan.at_once
            )
        error = errors.mean()
        is_best = error < before.best_error
        return _Selection(
            before.errors.at[descent.done - 1].set(error),
            jnp.where(is_best, error, before.best_error),
            optax.tree.where(is_best, weights, before.best),
        )
