"""Reads new inputs for a trained model, by their labels or in its training data's layout."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, final

import pandas as pd

from banach.components.arrays import StoredArray, StoredBeside, StoredPoints
from banach.errors import BanachError
from banach.geometry.cells import CellMesh
from banach.geometry.point_sets import PointSet
from banach.io.alignment import Aligned, align, may_be_field, with_known_labels
from banach.io.axes import is_unnamed, within_samples
from banach.io.entries import choose_entry, entries_in
from banach.io.meshes import mesh_array
from banach.io.opening import LabelledArray, Piece, arrays_in, names_for
from banach.io.patterns import files_of
from banach.io.points import LabelledPoints
from banach.io.roles import is_mesh_file, is_on_mesh
from banach.io.screening import check_range
from banach.model.input_axes import given_space, like_training
from banach.operator.operator import Operator
from banach.operator.queries import check_placed
from banach.spaces.layouts import GRID_INDICES
from banach.spaces.types import Field
from banach.spec.model import Spec

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True)
class Inputs:
    """New inputs, not yet read.

    Attributes:
        arrays: The arrays whose channels are joined. For a model of trajectories, the states.
        points: Where scattered values sit.
        beside: The files or the Python data that the arrays are from, which may hold more.
        known: For a model of trajectories, what was given as its `parameters`, `static` fields
            and `forcing`: each a list of files or Python objects.
        time_step: For a model of uneven times, the length of all steps, or of each.
    """

    arrays: Sequence[LabelledArray]
    points: LabelledPoints | None = None
    beside: Sequence[Any] = ()
    known: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    time_step: Any = None

    @classmethod
    def of(
        cls, spec: Spec, data: Any, axes: Sequence[str] | None = None, points: Any = None
    ) -> Self:
        """From NumPy, xarray or pandas. `data` is None if the shape is the only input."""
        space = given_space(spec)
        arrays = [] if data is None else arrays_in(data, names_for(space.without_features()), axes)
        return cls(
            arrays, None if points is None else points_in(points, space.domain.names), [data]
        )

    @classmethod
    def in_files(
        cls,
        spec: Spec,
        files: Sequence[Path],
        keys: Sequence[str] = (),
        axes: Sequence[str] | None = None,
        points: LabelledPoints | None = None,
    ) -> Self:
        """From files or patterns. By default the keys, of points too, are the training data's."""
        space, stored = given_space(spec).without_features(), spec.data.stored_input()
        meshes = [file for file in files if is_mesh_file(file)]
        if points is None and meshes:
            points = LabelledPoints([LabelledArray.in_files(meshes[0])])
        for file in files:
            points = points or _points_beside(file, spec.data.stored_shape())
        if space.channels == 0:
            if points is None and files:
                points = LabelledPoints(
                    [LabelledArray.in_files(files[0], keys[0] if keys else None)]
                )
            return cls([], points)
        if not files:
            return cls([], points)
        if meshes and not keys:
            places = _beside_meshes(files, meshes[0], stored, space)
        else:
            choices = [[array.key or "" for array in stored], *names_for(space)]
            chosen = list(keys) or _held_keys(files, choices)
            if len(files) not in (1, len(chosen)):
                raise BanachError(f"expected one --key for each of the {len(files)} input files")
            places = list(zip(itertools.cycle(files), chosen))
        arrays = [LabelledArray.in_files(file, key or None, axes=axes) for file, key in places]
        return cls(arrays, points, files)

    def knowing(self, time_step: Any = None, **known: Any) -> Self:
        """With the `parameters`, `static` fields or `forcing` of a rollout, where any is given.

        Each is a file, Python data, or a list of files and dicts.
        """
        listed = {role: _listed(given) for role, given in known.items() if given is not None}
        return replace(self, known={r: s for r, s in listed.items() if s}, time_step=time_step)


def _listed(given: Any) -> list[Any]:
    is_list = isinstance(given, list) and all(isinstance(each, Path | dict) for each in given)
    return given if is_list else [Path(given) if isinstance(given, str) else given]


def points_in(data: Any, names: Sequence[str]) -> LabelledPoints:
    """Shapes given in Python.

    They are an array or a table of coordinates, a Dataset or dict with an array for each axis, a
    `CellMesh` or a list of them, or the path or pattern of files.
    """
    if isinstance(data, str | Path):
        return LabelledPoints([LabelledArray.in_files(Path(data))])
    meshes = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(each, CellMesh) for each in meshes):
        return LabelledPoints([LabelledArray([Piece(mesh_array(each)) for each in meshes])])
    return LabelledPoints(arrays_in(data, [names]))


def weight_rule(spec: Spec) -> Literal["density", "equal"]:
    """How the training inputs' points were weighted, and so how new ones must be."""
    rule = spec.data.point_weights()
    if rule == "own":
        raise BanachError(
            "the training points had weights of their own, so new points need theirs",
            hint="predict from a file that has the weights under the same key as in training",
        )
    return rule


def read_inputs(operator: Operator, spec: Spec, inputs: Inputs) -> Aligned:
    """Align new inputs with a model's input space, and check them. They are no trajectories."""
    space, arrays = spec.problem.input, settled_arrays(operator, spec, inputs)
    aligned = align(arrays, space, input_points(operator, spec, inputs), is_new=True)
    check_placed(space, "input", aligned.functions.mesh, operator.sampling.input)
    check_range(aligned.functions, operator.hardware.dtype)
    return aligned


def settled_arrays(operator: Operator, spec: Spec, inputs: Inputs) -> list[LabelledArray]:
    """The arrays with their axes settled, and the training arrays' settings that apply."""
    space, stored = given_space(spec), spec.data.stored_input()
    if space.given_channels and not inputs.arrays:
        raise _lacking(space.without_features())
    arrays = []
    for index, (array, known) in enumerate(with_known_labels(inputs.arrays, space)):
        models = [each for each in stored if each.key and each.key == array.name]
        if len(models) != 1 and len(stored) == len(inputs.arrays):
            models = [stored[index]]
        is_alone = len(inputs.arrays) == 1 and may_be_field(array, space)
        arrays.append(
            like_training(operator, spec, array, models[0] if models else None, known, is_alone)
        )
    return arrays


def _lacking(space: Field) -> BanachError:
    return BanachError(
        f"the model also needs {', '.join(space.channel_names[:20])}",
        hint="give fields with --input, and a table of parameters with --parameters",
    )


def _beside_meshes(
    files: Sequence[Path], mesh: Path, stored: Sequence[StoredArray], space: Field
) -> list[tuple[Path, str]]:
    """The file and key of each training array: in the meshes, or in a table beside them."""
    tables = [file for file in files if not is_mesh_file(file)]
    places = []
    for array in stored:
        holders = [file for file in files if holds(file, [array.key])]
        if holders or (array.key and is_on_mesh(array)):
            places.append(((holders or [mesh])[0], array.key or ""))
        elif tables:
            places.append((tables.pop(0) if len(tables) > 1 else tables[0], ""))
        else:
            raise _lacking(space)
    return list(dict.fromkeys(places))


def _held_keys(files: Sequence[Path], choices: Sequence[Sequence[str]]) -> list[str]:
    """The first list of keys that the files hold. An empty key is a file's only array."""
    if len(files) == 1:
        return next((list(keys) for keys in choices if holds(files[0], keys)), [""])
    keys = next((keys for keys in choices if len(keys) == len(files)), [""] * len(files))
    return [key if holds(file, [key]) else "" for file, key in zip(files, keys, strict=True)]


def holds(file: Path, keys: Sequence[str | None]) -> bool:
    """Whether a file, or the first of a pattern, has an array under each of some keys."""
    path = files_of(file)[0]
    entries = entries_in(path)
    for key in keys:
        if not key:
            return False
        try:
            choose_entry(entries, path, key)
        except BanachError as error:
            if error.key == ("key",):  # any other error is reported when the array is opened
                return False
    return bool(keys)


def _points_beside(file: Path, trained: StoredPoints | None) -> LabelledPoints | None:
    """The points in a new file under training's keys, with any cells and weights that it has."""
    if trained is None:
        return None
    if not holds(file, trained.key if isinstance(trained.key, tuple) else [trained.key]):
        return None

    def beside(array: object, otherwise: str | None) -> object:
        if isinstance(array, StoredBeside) and holds(file, [array.key]):
            return StoredBeside(key=array.key)
        return otherwise

    changes = {
        "file": file,
        "select": within_samples(trained.select),
        "cells": beside(trained.cells, None),
        "weights": beside(trained.weights, "density"),
    }
    return LabelledPoints.stored(trained.model_copy(update=changes))


def input_points(
    operator: Operator, spec: Spec, inputs: Inputs
) -> LabelledPoints | PointSet | None:
    """Where scattered inputs sit: where they say, or else at training's points."""
    space, trained = spec.problem.input, operator.sampling.input
    if space.layout == "grid":
        if inputs.points:
            raise BanachError("this model takes its input on a grid, not at points")
        return None
    attached = (LabelledPoints.attached_to(array, space.domain) for array in inputs.arrays)
    points = inputs.points or next(filter(None, attached), None)
    if points and points is inputs.points:
        points = _in_stored_order(points, spec)
    if points and isinstance(points.weights, LabelledArray):
        return points
    if points:
        return replace(points, weights=weight_rule(spec))
    if not isinstance(trained, PointSet) or space.feature_names:
        hint = "give mesh files with --input, or bare points with --input-points"
        raise BanachError("each input has its own points", hint=hint)
    _log.warning("The input is taken to be at the %s of training, in their order.", trained)
    return trained


def _in_stored_order(points: LabelledPoints, spec: Spec) -> LabelledPoints:
    """Unlabelled coordinates with the axes that the spec states for training's, if those fit."""
    stored, first = spec.data.stored_shape(), points.arrays[0]
    content = first.pieces[0].content
    if stored is None or stored.axes is None or first.axes is not None:
        return points
    if isinstance(content, pd.DataFrame) or not all(map(is_unnamed, content.dims)):
        return points
    axes = list(stored.axes)
    if content.ndim == len(axes) - 1 and "sample" in axes:
        axes.remove("sample")
    if content.ndim != len(axes) or ("coordinate" in axes) != (len(points.arrays) == 1):
        return points
    if "coordinate" in axes:
        could_be_flat = bool(set(axes) & set(GRID_INDICES)) and content.ndim == 3
        count = content.shape[axes.index("coordinate")]
        if could_be_flat or count != spec.problem.input.domain.dimension:
            return points
    return replace(points, arrays=[replace(array, axes=axes) for array in points.arrays])
