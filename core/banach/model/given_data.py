"""Reads pairs that a user gives to a trained model in Python."""

from dataclasses import replace
from typing import Any

import xarray as xr

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.data.trajectories import Trajectories
from banach.errors import BanachError, under_key
from banach.geometry.grids import Grid, Shape
from banach.geometry.point_sets import PointSet
from banach.io.alignment import align
from banach.io.opening import arrays_in, names_for
from banach.io.pairing import pair, subsampled
from banach.io.points import LabelledPoints
from banach.io.python_runs import PythonRuns
from banach.model.inputs import Inputs
from banach.model.starts import read_runs, read_start
from banach.operator.operator import Operator
from banach.spaces.stepping import KNOWN_ROLES
from banach.spec.model import Spec


def given_pairs(
    operator: Operator, spec: Spec, data: Any, resolution: Shape | None = None
) -> Pairs:
    """All of `data`, matched with the model's spaces by its labels.

    Args:
        operator: The model's operator.
        spec: Its spec.
        data: `(inputs, outputs)`, each NumPy, xarray or pandas. Scattered values with no
            coordinates are at the training data's points. A model of trajectories also takes
            whole runs.
        resolution: Take every k-th point, so that the outputs are on this grid.
    """
    if isinstance(data, Pairs):
        pairs = data
    elif spec.problem.stepping is not None and not isinstance(data, tuple):
        pairs = Pairs.of(_given_runs(operator, spec, data))
    elif isinstance(data, tuple | list) and len(data) == 2:
        with under_key("input"):
            inputs = read_start(operator, spec, Inputs.of(spec, data[0])).aligned.functions
        with under_key("output"):
            outputs = _read_outputs(operator, spec, data[1])
        pairs = pair(inputs, outputs, by_name=getattr(spec.data, "join", "names") == "names")
    else:
        raise BanachError(
            f"expected data=(inputs, outputs), found {type(data).__name__}",
            hint='give both sides, as in data=(dataset["a"], dataset["u"])',
        )
    if resolution is None:
        return pairs
    return subsampled(pairs, Grid.of(operator.output.domain, resolution).shape)


def _given_runs(operator: Operator, spec: Spec, data: Any) -> Trajectories:
    """Whole runs, in any form that `banach.train` takes."""
    inputs = Inputs.of(spec, data) if isinstance(data, xr.Dataset) else None
    if inputs is None:
        runs = PythonRuns.of(data, {})
        known = {role: data.get(role) for role in KNOWN_ROLES} if isinstance(data, dict) else {}
        inputs = Inputs(runs.state_arrays(spec.problem.output), beside=[data]).knowing(**known)
    return read_runs(operator, spec, inputs)


def _read_outputs(operator: Operator, spec: Spec, data: Any) -> Functions:
    space, trained = spec.problem.output, operator.sampling.output
    arrays, stored = arrays_in(data, names_for(space)), spec.data.stored_output()
    if len(stored) == len(arrays):
        arrays = [replace(a, missing=like.missing) for a, like in zip(arrays, stored, strict=True)]
    has_points = any(LabelledPoints.attached_to(array, space.domain) for array in arrays)
    points = trained if isinstance(trained, PointSet) and not has_points else None
    return align(arrays, space, points, is_new=True).functions
