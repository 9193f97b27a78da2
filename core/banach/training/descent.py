"""The training loop. It knows phases and states, and nothing of any method or any hardware."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import final

import numpy as np
from threadpoolctl import threadpool_limits

from banach.components.observers import Callback, Epoch
from banach.components.phases import Phase
from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.runtime.hosts import from_first_host
from banach.runtime.refusals import raising_refusals
from banach.spec.training import Training
from banach.training.executors.base import MOST_STEPS, Dispatch, Outcome
from banach.training.executors.choosing import executor_for
from banach.training.executors.step import Step, candidate
from banach.training.schedule import Budget
from banach.training.state import Record, State

#: A loss this many times the first one means that the run has diverged.
_BLOW_UP = 1e4
#: How long a dispatch should take: Python then costs little, and Ctrl-C still acts at once.
_DISPATCH_SECONDS = 0.25
#: The first steps are slow, so dispatches start at one step and grow by at most this factor.
_GROWTH = 4


def descend(
    state: State, phases: Sequence[Phase], settings: Training, callback: Callback
) -> Iterator[State]:
    """Run the phases that are left.

    Yields:
        A state every so often, once its loss is known to be sound, and then the last state.

    Raises:
        BanachError: If training diverges. The state yielded last is then the last good one.
    """
    for index in range(state.record.phase, len(phases)):
        step = Step(state.operator, phases[index])
        budget = Budget(
            steps=phases[index].steps if settings.epochs else math.inf,
            seconds=60 * (settings.minutes or math.inf) * (index + 1) / len(phases),
        )
        if step.weights:
            interval = min(_DISPATCH_SECONDS, settings.checkpoint_seconds)
            # Between calls, BLAS threads spin on the cores that XLA needs.
            with threadpool_limits(1):
                state = yield from _PhaseLoop(step, budget, callback, interval).run(state)
        record = state.record.with_(phase=index + 1, step=0, progress=0.0, first_loss=None)
        state = replace(state, record=record, optimizer=None)
    yield state


@final
class _PhaseLoop:
    """Hands a phase's steps to its executor, a dispatch at a time, and keeps the record.

    A step depends only on the state before it. So if something happens in the middle of a
    dispatch, such as divergence or an early stop, a shorter dispatch gives the state there.
    """

    def __init__(self, step: Step, budget: Budget, callback: Callback, interval: float) -> None:
        self._step = step
        self._phase = step.phase
        self._budget = budget
        self._callback = callback
        self._interval = interval
        self._executor = executor_for(step)
        self._weights = step.weights
        self._length = 1
        self._seconds_per_step = 0.0

    def run(self, state: State) -> Generator[State, None, State]:
        """Yield sound states, and return the one that ends the phase."""
        if state.optimizer is None:
            state = replace(state, optimizer=self._step.initial_optimizer(self._weights))
        while state.record.progress < 1:
            dispatch = self._next_dispatch(state.record)
            outcome = self._timed(state, dispatch)
            losses = _losses(outcome)
            if state.record.first_loss is None:
                state = replace(state, record=state.record.with_(first_loss=float(losses[0])))
            sound = _count_sound(losses, state.record)
            if sound > 0:
                yield state
            if sound < len(losses):
                if sound > 1:
                    good = dispatch.shortened(sound - 1)
                    yield self._observed(state, good, self._execute(state, good))
                raise _diverged(losses[sound], dispatch.first + sound)
            state = self._observed(state, dispatch, outcome)
        self._check_last_update(state)
        return state

    def _next_dispatch(self, record: Record) -> Dispatch:
        progress = self._budget.ahead(
            self._length,
            step=record.step,
            progress=record.progress,
            seconds=record.seconds,
            seconds_per_step=self._seconds_per_step,
        )
        taken = record.step + np.arange(1, len(progress))
        ends_epoch = (taken % self._phase.steps_per_epoch == 0) | (progress[1:] == 1)
        return Dispatch(record.step, progress, ends_epoch, record.best_error)

    def _execute(self, state: State, dispatch: Dispatch) -> Outcome:
        with raising_refusals():
            return self._executor.run(self._weights, state.optimizer, dispatch)

    def _timed(self, state: State, dispatch: Dispatch) -> Outcome:
        """Execute a dispatch, and let its time decide the length of the next."""
        started = time.perf_counter()
        outcome = self._execute(state, dispatch)
        # All processes must follow one clock.
        spent = float(from_first_host(np.float32(time.perf_counter() - started)))
        self._seconds_per_step = spent / len(dispatch)
        fitting = int(self._interval / self._seconds_per_step)
        self._length = max(1, min(fitting, _GROWTH * self._length, MOST_STEPS))
        return outcome

    def _observed(self, state: State, dispatch: Dispatch, outcome: Outcome) -> State:
        """Report a dispatch's epochs. Gives the state after it, or where the callback stops it."""
        record = self._recorded(state.record, dispatch, outcome)
        stop = -1
        for index, epoch in enumerate(record.history[len(state.record.history) :]):
            if self._callback.on_epoch(epoch):
                stop = index
                break
        stop = int(from_first_host(np.int32(stop)))
        if stop >= 0:
            dispatch = dispatch.shortened(np.flatnonzero(dispatch.ends_epoch)[stop] + 1)
            outcome = self._execute(state, dispatch)
            record = self._recorded(state.record, dispatch, outcome).with_(progress=1.0)
        self._callback.on_progress(self._phase.name, record.progress, float(_losses(outcome)[-1]))

        self._weights, fixed = outcome.weights, self._step.fixed
        best = state.best
        if self._phase.validation is None:
            best = self._step.operator(candidate(outcome.weights, outcome.optimizer), fixed)
        elif record.best_error < state.record.best_error:
            best = self._step.operator(outcome.best, fixed)
        return State(record, self._step.operator(outcome.weights, fixed), best, outcome.optimizer)

    def _recorded(self, record: Record, dispatch: Dispatch, outcome: Outcome) -> Record:
        """The record after a dispatch, with the epochs that it completed."""
        terms = {name: values.tolist() for name, values in outcome.terms.items()}
        errors = outcome.errors.tolist()
        sums, best_error = record.epoch_terms, record.best_error
        epochs = []
        start = 0
        for end in (np.flatnonzero(dispatch.ends_epoch) + 1).tolist():
            error = None if self._phase.validation is None else errors[end - 1]
            if error is not None and error < best_error:
                best_error = error
            sums = _added(sums, terms, start, end)
            seconds = record.seconds + end * self._seconds_per_step
            epochs.append(self._epoch(dispatch.first + end, sums, error, seconds))
            sums, start = {}, end
        return record.with_(
            step=dispatch.first + len(dispatch),
            progress=float(dispatch.progress[-1]),
            epoch_terms=_added(sums, terms, start, len(dispatch)),
            best_error=best_error,
            seconds=record.seconds + len(dispatch) * self._seconds_per_step,
            history=(*record.history, *epochs),
        )

    def _epoch(
        self, steps: int, sums: dict[str, float], error: float | None, seconds: float
    ) -> Epoch:
        earlier, within = divmod(steps - 1, self._phase.steps_per_epoch)
        means = {name: total / (within + 1) for name, total in sums.items()}
        return Epoch(
            phase=self._phase.name,
            epoch=earlier + 1,
            loss=sum(means.values()),
            validation_error=error,
            seconds=round(seconds, 3),
            terms=means if len(means) > 1 else {},
        )

    def _check_last_update(self, state: State) -> None:
        """No later step vouches for the last update, so take one more and discard it."""
        extra = Dispatch(state.record.step, np.ones(2), np.zeros(1, bool), math.inf)
        losses = _losses(self._execute(state, extra))
        if not _count_sound(losses, state.record):
            raise _diverged(losses[0], state.record.step)


def _added(
    sums: dict[str, float], terms: dict[str, list[float]], start: int, end: int
) -> dict[str, float]:
    # Added one by one, the sums do not depend on where the dispatches ended.
    totals = {}
    for name, values in terms.items():
        total = sums.get(name, 0.0)
        for value in values[start:end]:
            total += value
        totals[name] = total
    return totals


def _losses(outcome: Outcome) -> Floats:
    return np.asarray(np.sum(list(outcome.terms.values()), axis=0))


def _count_sound(losses: Floats, record: Record) -> int:
    """How many of the losses come before the first that shows divergence."""
    limit = _BLOW_UP * max(abs(record.first_loss or 0.0), 1)
    is_sound = np.isfinite(losses) & (losses <= limit)
    return len(losses) if is_sound.all() else int(is_sound.argmin())


def _diverged(loss: float, step: int) -> BanachError:
    return BanachError(
        f"training diverged: the loss is {loss:.3g} at step {step}",
        hint="start again with a lower rate; in a folder, the last good checkpoint is kept until "
        "you --overwrite it",
        key=("training", "learning_rate"),
    )
