"""The training loop. It knows phases and states, and nothing of any method."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import jax
import numpy as np
from threadpoolctl import threadpool_limits

from banach.errors import BanachError
from banach.model.history import Epoch
from banach.operator.operator import Operator
from banach.progress import progress_bar
from banach.runtime.hosts import from_first_host
from banach.spec.training import Training
from banach.training.checkpoints import State
from banach.training.phases import Phase
from banach.training.schedule import Budget, kept_average
from banach.training.step import Step

#: A loss this many times the first one means that the run has diverged.
_BLOW_UP = 1e4


def descend(state: State, phases: Sequence[Phase], training: Training) -> Iterator[State]:
    """Yield the state before each step, once its loss is known to be sound, then the last."""
    for index in range(state.record.phase, len(phases)):
        budget = Budget(
            steps=math.inf if training.minutes and not training.epochs else phases[index].steps,
            seconds=60 * (training.minutes or math.inf) * (index + 1) / len(phases),
        )
        # Between calls, BLAS threads spin on the cores that XLA needs.
        with threadpool_limits(1):
            state = yield from _run_phase(state, phases[index], budget)
        record = state.record.with_(phase=index + 1, step=0, progress=0.0, first_loss=None)
        state = replace(state, record=record, optimizer=None)
    yield state


def _run_phase(state: State, phase: Phase, budget: Budget) -> Generator[State, None, State]:
    step = Step(state.operator, phase)
    weights = step.weights
    if not jax.tree.leaves(weights):
        return state
    if state.optimizer is None:
        state = replace(state, optimizer=step.initial_state())
    step.compiled(phase.batch(0))  # if it cannot fit, say so before any early batches
    last_ended = None
    with progress_bar(phase.name, done=state.record.progress) as show:
        while (record := state.record).progress < 1:
            batch, compiling = phase.batch_at(record.step, record.progress), step.compile_seconds
            weights, optimizer, value = step(weights, state.optimizer, batch, record.progress)
            loss = float(value)
            first_loss = loss if record.first_loss is None else record.first_loss
            _check_loss(loss, first_loss, record.step)
            yield state
            # The budget counts neither the first step nor any compilation.
            now = time.monotonic()
            spent = now - last_ended - (step.compile_seconds - compiling) if last_ended else 0.0
            if budget.seconds < math.inf:  # all processes must follow one clock
                spent = float(from_first_host(np.float32(spent)))
            seconds, last_ended = record.seconds + spent, now
            record = record.with_(
                step=record.step + 1,
                progress=budget.advanced(record.progress, record.step + 1, record.seconds, seconds),
                first_loss=first_loss,
                epoch_loss=record.epoch_loss + loss,
                seconds=seconds,
            )
            state = State(record, step.operator(weights), state.best, optimizer)
            if record.step % phase.steps_per_epoch == 0 or record.progress == 1:
                state = _end_epoch(state, phase, step.operator(kept_average(optimizer) or weights))
            show(record.progress, _status(state, loss))
    # No later step vouches for the last update.
    final = float(step(weights, state.optimizer, phase.batch(0), 1.0)[2])
    _check_loss(final, record.first_loss or 0, record.step)
    return state


def _end_epoch(state: State, phase: Phase, candidate: Operator) -> State:
    record = state.record
    error = phase.validate(candidate) if phase.validate else None
    earlier, within = divmod(record.step - 1, phase.steps_per_epoch)
    epoch = Epoch(
        phase=phase.name,
        epoch=earlier + 1,
        loss=record.epoch_loss / (within + 1),
        validation_error=error,
        seconds=round(record.seconds, 3),
    )
    record = record.with_(epoch_loss=0.0, history=(*record.history, epoch))
    if error is None:
        return replace(state, record=record, best=candidate)
    if error < record.best_error:
        return replace(state, record=record.with_(best_error=error), best=candidate)
    return replace(state, record=record)


def _status(state: State, loss: float) -> str:
    error = state.record.history[-1].validation_error if state.record.history else None
    return f"loss {loss:.2e}" + ("" if error is None else f"  validation {error:.2e}")


def _check_loss(loss: float, first_loss: float, step: int) -> None:
    if not math.isfinite(loss) or loss > _BLOW_UP * max(abs(first_loss), 1):
        raise BanachError(
            f"training diverged: the loss is {loss:.3g} at step {step}",
            hint="the last good checkpoint is kept; start again with a lower rate and --overwrite",
            key=("training", "learning_rate"),
        )
