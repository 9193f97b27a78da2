"""One step of each phase of training, to show that a spec can be trained at all."""

import math

import numpy as np

from banach.data.pairs import Pairs
from banach.data.splits import Splits, Unsolved
from banach.geometry.grids import Floats
from banach.operator.operator import Operator
from banach.runtime.refusals import raising_refusals
from banach.spec.model import Spec
from banach.training.executors.base import Dispatch, Outcome
from banach.training.executors.choosing import executor_for
from banach.training.executors.step import Step
from banach.training.preparation import phases_of


def first_step(step: Step) -> Outcome:
    """A phase's first step, at the learning rate of the middle of its schedule."""
    dispatch = Dispatch(0, np.full(2, 0.5), np.zeros(1, bool), math.inf)
    with raising_refusals():
        return executor_for(step).run(step.weights, step.initial_optimizer(step.weights), dispatch)


def one_step(spec: Spec, operator: Operator, pairs: Pairs) -> dict[str, Floats]:
    """Take a step of each phase from a fitted `operator`, on `pairs`.

    Returns:
        Each phase's loss and its weights after the step, under words that say which they are.
        There are none if the operator has no weights to train.
    """
    results = {}
    splits = Splits(pairs, pairs[:0], pairs[:0])
    if spec.training.objective.takes_unsolved:
        splits = Splits(
            pairs[:0], pairs[:0], pairs[:0], None, Unsolved(pairs.inputs, pairs.inputs[:0], pairs)
        )
        # With more epochs, the source would draw fresh inputs for a whole run.
        spec = spec.with_training(epochs=1, minutes=None)
    for phase in phases_of(spec, splits):
        step = Step(operator, phase)
        if step.weights:
            outcome = first_step(step)
            results[f"the loss of '{phase.name}'"] = np.sum(list(outcome.terms.values()))
            weights = [np.ravel(np.asarray(weight)) for weight in outcome.weights.values()]
            results[f"a weight after '{phase.name}'"] = np.concatenate(weights)
    return results
