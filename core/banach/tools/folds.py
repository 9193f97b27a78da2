"""Holds some training pairs out, so that methods can be compared without the test set."""

import math
from typing import NamedTuple

import numpy as np

from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.model.model import Model
from banach.model.rollouts.measures import measure
from banach.model.rollouts.scoring import starts_of

#: Fewer pairs than this cannot be divided.
LEAST_PAIRS = 4
ROLLOUT_STEPS = 20

_MOST_VALUES = 2**25
#: With more pairs than this, one fold is steady enough.
_MOST_FOR_FOLDS = 500
_FOLDS = 3


class Fold(NamedTuple):
    """The pairs that a method is trained on, and those that it is judged on."""

    kept: Pairs
    held: Pairs


def folds_of(pairs: Pairs, most: int, *, draw: int = 0) -> list[Fold]:
    """One or a few ways to hold out a fifth of at `most` so many pairs. Each `draw` has others."""
    if pairs.steps is None:
        pairs = pairs.sample(most, _MOST_VALUES)
    else:
        pairs = _whole_stretches(pairs, most)
    # Where each sample has its own points, even a closed form takes seconds to compile.
    is_costly = len(pairs) > _MOST_FOR_FOLDS or pairs.inputs.mesh.per_sample
    count = 1 if is_costly or pairs.in_time else _FOLDS
    folds = [Fold(*pairs.split(0.2, seed=draw * _FOLDS + index)) for index in range(count)]
    if not all(len(fold.held) for fold in folds):
        raise BanachError("the pairs are too few, or too alike, to hold any out")
    return folds


def _whole_stretches(pairs: Pairs, most: int) -> Pairs:
    """As many steps as a trial takes, from the starts of up to some dozens of runs."""
    assert pairs.steps is not None
    each = math.prod(pairs.inputs.values.shape[1:]) + math.prod(pairs.outputs.values.shape[1:])
    most = min(most, max(_MOST_VALUES // each, 10))
    if len(pairs) > most:
        runs, skipped = pairs.steps.runs, pairs.steps.skipped
        names = np.random.default_rng(0).permutation(np.unique(runs))
        length = min(max(most // len(names), ROLLOUT_STEPS), int(skipped.max()) + 1)
        chosen = names[: max(most // length, 5)]
        pairs = pairs[np.isin(runs, chosen) & (skipped < max(most // len(chosen), 2))]
    return pairs.loaded()


def rollout_ratio(model: Model, held: Pairs) -> float:
    """The `ratio_to_trivial` of short rollouts through the `held` steps. A blow-up is an error."""
    runs = starts_of(held)
    runs = runs.cut(0, runs.history + np.minimum(runs.steps, ROLLOUT_STEPS))
    measures = measure(model.operator, model.metadata, runs)
    if measures.has_blown_up.any():
        step = measures.has_blown_up.any(axis=0).argmax() + 1
        raise BanachError(f"a rollout blew up at step {step}")
    return measures.ratio_to_trivial
