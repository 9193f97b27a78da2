"""The training loop. It knows phases and states, and nothing of any method."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import jax

from banach.errors import BanachError
from banach.progress import progress_bar
from banach.training.checkpoints import Epoch, State
from banach.training.phases import Phase
from banach.training.step import Step

#: A loss this many times the first one means that the run has diverged.
_BLOW_UP = 1e4


def descend(state: State, phases: Sequence[Phase]) -> Iterator[State]:
    """Yield the state before each step, once its loss is known to be sound, then the last."""
    for phase in phases[state.record.phase :]:
        state = yield from _run_phase(state, phase)
        record = state.record.with_(phase=state.record.phase + 1, step=0, first_loss=None)
        state = replace(state, record=record, optimizer=None)
    yield state


def _run_phase(state: State, phase: Phase) -> Generator[State, None, State]:
    step = Step(state.operator, phase)
    weights = step.weights
    if not jax.tree.leaves(weights):
        return state
    if state.optimizer is None:
        state = replace(state, optimizer=step.initial_state())
    started = time.monotonic() - state.record.seconds
    with progress_bar(phase.name, total=phase.steps, done=state.record.step) as advance:
        for number in range(state.record.step, phase.steps):
            weights, optimizer, value = step(weights, state.optimizer, phase.batch(number))
            loss = float(value)
            first_loss = loss if state.record.first_loss is None else state.record.first_loss
            _check_loss(loss, first_loss, number)
            yield state
            record = state.record.with_(
                step=number + 1,
                first_loss=first_loss,
                epoch_loss=state.record.epoch_loss + loss,
                seconds=time.monotonic() - started,
            )
            state = State(record, step.operator(weights), state.best, optimizer)
            if record.step % phase.steps_per_epoch == 0:
                state = _end_epoch(state, phase)
            advance(_status(state, loss))
    # No later step vouches for the last update.
    final = float(step(weights, state.optimizer, phase.batch(0))[2])
    _check_loss(final, state.record.first_loss or 0, phase.steps)
    return state


def _end_epoch(state: State, phase: Phase) -> State:
    record = state.record
    error = phase.validate(state.operator) if phase.validate else None
    epoch = Epoch(
        phase=phase.name,
        epoch=record.step // phase.steps_per_epoch,
        loss=record.epoch_loss / phase.steps_per_epoch,
        validation_error=error,
        seconds=round(record.seconds, 3),
    )
    record = record.with_(epoch_loss=0.0, history=(*record.history, epoch))
    if error is None:
        return replace(state, record=record, best=state.operator)
    if error < record.best_error:
        return replace(state, record=record.with_(best_error=error), best=state.operator)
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
