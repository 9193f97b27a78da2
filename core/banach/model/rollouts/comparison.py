"""Sets a model's rollouts beside the true runs, a block of steps at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import NDArray

from banach.data.streams import spans
from banach.data.trajectories import Trajectories
from banach.geometry.grids import Floats
from banach.operator.operator import Operator
from banach.operator.rollout import rollout_chunks


@final
@dataclass(frozen=True)
class Block:
    """Some successive steps of some runs. Values have the shape (run, step, channel, point).

    Attributes:
        runs: The runs.
        place: Where the block is among all runs and steps. The first step is number 0.
        truth: The true states, with zero for a missing value.
        predicted: The model's states. They equal `truth` where that is missing, and once they have
            blown up.
        weights: Quadrature weights that sum to one, and are zero where a value is missing. They
            broadcast to the values' shape.
        is_sound: Of shape (run, step). False from the step at which a rollout blows up.
    """

    runs: Trajectories
    place: tuple[slice, slice]
    truth: Floats
    predicted: Floats
    weights: Floats
    is_sound: NDArray[np.bool_]

    def mean(self, values: Floats) -> Floats:
        """The mean over space of values like the states, of shape (run, step, channel)."""
        return np.asarray(np.vecdot(values, self.weights))

    def largest_errors(self) -> Floats:
        """Of shape (run, step, channel). They are infinite after a blow-up."""
        errors = np.abs(self.predicted - self.truth).max(axis=-1)
        return np.where(self.is_sound[..., None], errors, np.inf)


def compare(operator: Operator, runs: Trajectories, limits: Floats) -> Iterator[Block]:
    """Roll every run out from its first history, for as many steps as the longest has.

    Past the end of a shorter run, its blocks repeat its last true state.

    Args:
        operator: The model's operator.
        runs: The true runs.
        limits: The least and the greatest sound value of each channel, of shape (2, channel).
    """
    lower, upper = limits[..., None]
    for group in spans(len(runs), runs.states.values.shape[1:]):
        some, done = runs[group], 0
        has_start = ~np.isnan(flat(some.state(some.history - 1).values[:, None]))
        quadrature = some.mesh.weights.reshape(-1, 1, 1, some.mesh.size)
        was_sound = np.ones((len(some), 1), bool)
        for states in rollout_chunks(operator, some, int(runs.steps.max())):
            steps = slice(done, done + states.shape[1])
            truth = flat(some.states.read(some.history + np.arange(steps.start, steps.stop)))
            predicted, weights = flat(states), quadrature
            is_inside = ((lower <= predicted) & (predicted <= upper)) | ~has_start
            is_sound = was_sound & np.logical_and.accumulate(is_inside.all(axis=(2, 3)), axis=1)
            predicted[~is_sound] = truth[~is_sound]
            is_missing = np.isnan(truth) | ~has_start
            if is_missing.any():
                truth[is_missing] = predicted[is_missing] = 0
                weights = quadrature * ~is_missing
                weights /= np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
            yield Block(some, (group, steps), truth, predicted, weights, is_sound)
            done, was_sound = steps.stop, is_sound[:, -1:]


def flat(states: Floats) -> Floats:
    """States of shape (run, step, channel, *mesh.shape) as a copy with one axis of points."""
    return np.array(states, float).reshape(*states.shape[:3], -1)


def is_going(runs: Trajectories) -> NDArray[np.bool_]:
    """For each run and step, whether the run has a true state there."""
    return np.asarray(np.arange(runs.steps.max()) < runs.steps[:, None])


def from_several_starts(runs: Trajectories, count: int) -> tuple[Trajectories, NDArray[np.int_]]:
    """Each run from up to `count` evenly spaced frames to its end, and each one's origin."""
    skipped = runs.steps[:, None] * np.arange(count) // count
    origins, places = np.nonzero(np.diff(skipped, axis=1, prepend=-1))
    skipped = skipped[origins, places]
    return runs[origins].cut(skipped, runs.states.lengths[origins] - skipped), origins
