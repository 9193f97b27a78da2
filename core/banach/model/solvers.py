"""Lets an operator that solves its equation itself be saved with no solved pair."""

from dataclasses import replace

import numpy as np

from banach.components.stages import STAGES, Stage
from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.data.splits import Unsolved
from banach.errors import under_key
from banach.spec.model import Spec


def is_solver(spec: Spec) -> bool:
    """Whether the operator has nothing to train, and a predictor that vouches for its answers."""
    stages = [getattr(spec, role) for role in STAGES]
    has_predictor = any(type(stage).predictor is not Stage.predictor for stage in stages)
    return has_predictor and not any(stage.trainable for stage in stages)


def stand_ins(spec: Spec) -> Unsolved | None:
    """For a solver, the source's unsolved inputs. They only show the shape of the data."""
    if not is_solver(spec):
        return None
    with under_key("data"):
        inputs = spec.data.unsolved_inputs(spec.problem)
    if not inputs:
        return None
    space = spec.problem.output
    mesh = replace(inputs.mesh, domain=space.domain)
    outputs = Functions(np.zeros((len(inputs), space.channels, *mesh.shape)), mesh)
    return Unsolved(inputs, inputs[:0], Pairs(inputs, outputs))
