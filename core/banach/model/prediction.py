"""Predicts the outputs for a user's inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from banach.io.arrays import Part, read_points
from banach.io.old_entries import Entry
from banach.model.inputs import read_inputs
from banach.operator.applying import apply_to_all
from banach.operator.queries import query_for
from banach.operator.rollout import rollout


@dataclass(frozen=True)
class Request:
    resolution: Any = None
    points: Any = None
    steps: int | None = None
    interval: float | None = None


def _part(array, axes=None):
    return None if array is None else Part([Entry.of(np.asarray(array))], axes)


def answer(operator, inputs, order, resolution, points, steps):
    query = query_for(
        operator, inputs.mesh, resolution, points and read_points(points, operator.output.domain)
    )
    if steps:
        outputs = np.stack([state.values for state in rollout(operator, inputs, steps)], 1)
    else:
        outputs = apply_to_all(operator, inputs, query)
    single = operator.input.channels == 1 and operator.input.form != "scalars"
    if operator.output.channels > 1 or (single and "channel" in order):
        return np.moveaxis(outputs, 1 + bool(steps), -1)
    return outputs.squeeze(1 + bool(steps))


def predict(operator, metadata, inputs, axes, input_points, request):
    functions, order = read_inputs(operator, metadata, [_part(inputs, axes)], _part(input_points))
    outputs = answer(
        operator, functions, order, request.resolution, _part(request.points), request.steps
    )
    return outputs if "sample" in order else outputs[0]


def is_unusual(operator, metadata, inputs, axes, input_points):
    functions, _ = read_inputs(operator, metadata, [_part(inputs, axes)], _part(input_points))
    return metadata.trust.is_unusual(functions)
