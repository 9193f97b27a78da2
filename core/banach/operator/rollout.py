"""Steps a state forward in time, by feeding each output back as the next input."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from banach.data.functions import Functions
from banach.data.trajectories import Trajectories
from banach.data.window import Window, followed_by
from banach.geometry.grids import Floats
from banach.geometry.sampled import Sampled
from banach.nn.rematerialisation import short_of_memory
from banach.operator.memory import check_memory
from banach.operator.operator import Operator
from banach.runtime.batching import runs_one_by_one
from banach.runtime.devices import running_on
from banach.runtime.refusals import raising_refusals

#: One call of the compiled loop gives about this many values, or else one step of every run.
_CHUNK_VALUES = 2**22
#: A rollout that has blown up is noticed within this many steps.
_MOST_CHUNK_STEPS = 256


def unroll(
    operator: Operator, window: Window, steps: int, *, rematerialise: bool = False
) -> Float[Array, "steps channels *shape"]:
    """The states after 1, 2, ... `steps` steps of one run, in one `jax.lax.scan`.

    Training, scoring, prediction and export all go through this. It can be differentiated in the
    operator's weights and in all of the window's arrays.

    Args:
        operator: An operator that takes a step.
        window: The start, and any forcing for at least so many steps.
        steps: The number of steps.
        rematerialise: Whether a gradient computes each step again, so that memory holds only one
            step's inner values. It always does if training is short of memory.
    """
    return _unroll(operator, window, steps, rematerialise=rematerialise)[1]


def _unroll(
    operator: Operator,
    window: Window,
    steps: int,
    history: Array | None = None,
    *,
    rematerialise: bool = False,
) -> tuple[Array, Array]:
    """The last history, on the operator's working mesh, and the states on the window's.

    With the `history` that an earlier call gave, it goes on from there.
    """
    working = _on_working_mesh(operator, window)

    def advance(history: Array, known: Any) -> tuple[Array, Array]:
        function = replace(working, start=history, forcing=known[0], intervals=known[1]).input()
        state = working.filled(operator(function, working.mesh).values.astype(history.dtype))
        history = followed_by(history, state[None])
        if working is not window and operator.step is not None:
            state = operator.step.constrained(Sampled(state, working.mesh), window.input()).values
        return history, state

    recomputes = rematerialise or short_of_memory.value
    body = jax.checkpoint(advance, prevent_cse=False) if recomputes else advance
    first = working.start if history is None else history
    with raising_refusals():
        return jax.lax.scan(body, first, working.by_step(steps), length=steps)


def rollout(operator: Operator, runs: Trajectories, steps: int) -> Iterator[Functions]:
    """The states of all runs after 1, 2, ... `steps` steps from their first history.

    Nothing is checked, so a run that has blown up holds infinity or NaN. Values that are missing
    at the start stay missing.
    """
    for chunk in rollout_chunks(operator, runs, steps):
        for states in chunk.swapaxes(0, 1):
            yield runs.as_states(states)


def rollout_chunks(operator: Operator, runs: Trajectories, steps: int) -> Iterator[Floats]:
    """`rollout`, some steps at a time, each as an array of shape (run, step, channel, *shape)."""
    if not (len(runs) and steps):
        return
    missing = np.isnan(runs.state(runs.history - 1).values)[:, None]
    longest = min(max(_CHUNK_VALUES // missing.size, 1), _MOST_CHUNK_STEPS)
    # Chunks of one length compile once.
    length = math.ceil(steps / math.ceil(steps / longest))
    history = None
    for done in range(0, steps, length):
        with running_on(operator.hardware), raising_refusals():
            windows = runs.opening(length, after=done)
            if history is None:
                check_memory(operator, runs.mesh, runs.mesh)
                history = _first_history(operator, windows)
            history, states = _unroll_batch(operator, windows, history, length)
            chunk = np.asarray(states)[:, : steps - done]
        yield np.where(missing, np.nan, chunk) if missing.any() else chunk


def _first_history(operator: Operator, windows: Window) -> Array:
    return jax.vmap(lambda window: _on_working_mesh(operator, window).start)(windows)


def _on_working_mesh(operator: Operator, window: Window) -> Window:
    """Interpolating at every step would smooth the state more and more, so it is done once."""
    mesh = operator.working_mesh(window.mesh)
    has_gaps = window.nearest is not None  # they must stay in place
    return window if has_gaps or mesh == window.mesh else window.on(mesh)


@eqx.filter_jit
def _unroll_batch(operator: Operator, windows: Window, histories: Array, steps: int) -> Any:
    """Each run's history after so many more steps, and its states on the way."""

    def one_step(window: Window) -> Array:
        return operator(window.input(), window.mesh).values

    def all_steps(run: tuple[Window, Array]) -> tuple[Array, Array]:
        return _unroll(operator, run[0], steps, run[1])

    if runs_one_by_one(one_step, windows):
        return jax.lax.map(all_steps, (windows, histories))
    return jax.vmap(all_steps)((windows, histories))
