"""Turns trajectories into pairs of a state and the next, and splits them without a leak."""

from dataclasses import dataclass
from typing import final

import numpy as np

from banach import BanachError
from banach.data import Functions, Pairs
from banach.io import Aligned, as_elapsed, sorting

_ENOUGH_TRAJECTORIES = 5
#: Steps may differ from their median by this share, as the lengths of months do.
_JITTER = 0.1


@final
@dataclass(frozen=True)
class Steps:
    """The pairs of a state and the next.

    Attributes:
        training: Those for training and validation.
        test: Those held out.
        test_states: The test pairs' trajectories, step by step.
    """

    training: Pairs
    test: Pairs
    test_states: list[Functions]


def split_steps(aligned: Aligned, split: str | None, share: float, seed: int) -> Steps:
    """Hold out a `share` of the trajectories or, if `split` is `time`, of the latest times."""
    states, (count, times) = aligned.functions, aligned.counts
    if times < 2:
        raise BanachError("expected two or more times", hint="name the axis `time` in `axes`")
    assert states.labels is not None
    states = states.with_labels(states.labels.model_copy(update={"time_step": _time_step(aligned)}))
    numbers = np.arange(count * times).reshape(count, times)
    if states.cases is not None:
        numbers = numbers[sorting(states.cases[::times].tolist())]
    in_time = split == "time" if split else count < _ENOUGH_TRAJECTORIES
    trajectory, step = np.indices((count, times - 1)).reshape(2, -1)
    earlier = numbers[trajectory, step]
    pairs = Pairs(
        states[earlier],
        states[earlier + 1],
        groups=step if in_time else trajectory,
        in_time=in_time,
    )
    training, test = pairs.split(share, seed=seed)
    if len(test) == 0 or test.groups is None:
        return Steps(training, test, [])
    held = np.unique(test.groups)
    kept = numbers[:, held.min() :] if in_time else numbers[held]
    return Steps(training, test, [states[column] for column in kept.T])


def _time_step(aligned: Aligned) -> float | None:
    """The time between states, if the files give times. Uneven steps are refused."""
    declared = [piece.times() for array in aligned.arrays for piece in array.selections]
    elapsed = [as_elapsed(times) for times in declared if times is not None]
    if not elapsed:
        return None
    steps = np.concatenate([np.diff(times).ravel() for times in elapsed])
    typical = float(np.median(steps))
    if not (typical > 0 and np.all(np.abs(steps - typical) <= _JITTER * typical)):
        raise BanachError(
            f"the times are not evenly spaced: their steps run from {steps.min():g} to "
            f"{steps.max():g}, and the model learns a step of one length",
            hint='choose evenly spaced times with `select`, as in {time: "10:"}, or interpolate',
        )
    return float(steps.mean())
