"""The whole of training in miniature, on stand-in data."""

import jax
import numpy as np

from banach.data.pairs import Pairs
from banach.geometry.grids import Floats
from banach.model.building import build, fit, sampling_of
from banach.operator.applying import apply_to_all
from banach.runtime.devices import running_on
from banach.spec.model import Spec
from banach.training.phases import Lesson
from banach.training.step import Step


def one_step(spec: Spec, pairs: Pairs) -> dict[str, Floats]:
    """Build and fit, then take a step of each phase or, with no weights, predict."""
    spec, results = spec.with_training(batch_size=1), {}
    with running_on(spec.hardware):
        operator = fit(build(spec, sampling_of(pairs)), pairs)
        for phase in spec.training.objective.phases(Lesson(spec, pairs, pairs[:0], pairs[:0])):
            if jax.tree.leaves((step := Step(operator, phase)).weights):
                weights, _, loss = step(step.weights, step.initial_state(), phase.batch(0), 0.5)
                results[f"the loss of '{phase.name}'"] = np.asarray(loss)
                results[f"a weight after '{phase.name}'"] = np.concatenate(
                    [np.ravel(np.asarray(leaf)) for leaf in jax.tree.leaves(weights)]
                )
        query = operator.sampling.output
        return results or {"the prediction": apply_to_all(operator, pairs.inputs[:1], query)}
