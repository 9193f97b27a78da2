"""Reads pairs from files. Test files are by default laid out as the training files are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from banach import BanachError, Grid
from banach.components import Problem, StoredArray, StoredPoints
from banach.data import Functions, Pairs
from banach.errors import under_key
from banach.geometry import Location
from banach.io import Aligned, is_unnamed, pair, read_functions, roughness, within_samples
from banach_plugins.sources.grids import output_grid, with_points_of


@final
@dataclass(frozen=True)
class Arrays:
    """Where a set of pairs is stored."""

    input: Sequence[StoredArray]
    output: Sequence[StoredArray]
    shape: StoredPoints | None


def read_pairs(
    stored: Arrays, trained: Arrays, problem: Problem, *, stream: bool | None, by_name: bool
) -> Pairs:
    """Read and pair the inputs and the outputs. With no outputs, each input is paired with itself.

    Args:
        stored: The arrays to read.
        trained: The training arrays, which supply the settings that `stored` leaves out.
        problem: The two spaces.
        stream: Whether to leave the values on disk. With None, large sets are left.
        by_name: Whether cases are joined by name, where they have names.
    """
    stated = [array.axes for array in (*trained.input, *trained.output) if array.axes]
    samples_are_later = any(axes[0] != "sample" for axes in stated)
    shape = stored.shape or trained.shape
    if stored.shape is None and (beside := stored.output or stored.input):
        models = (*(trained.output if stored.output else trained.input), *beside)
        shape = _points_beside(beside[0], models[0], trained.shape)

    def read(side: str, location: Location | None) -> Functions:
        arrays, models, space = (
            getattr(stored, side),
            getattr(trained, side),
            getattr(problem, side),
        )
        if len(arrays) == len(models):
            arrays = list(map(_like, arrays, models))
        with under_key(side):
            if space.layout == "grid" and any(array.points for array in arrays):
                hint = "lay out the test data as the training data are"
                raise BanachError(f"expected no `points`, for {space}", hint=hint)
            aligned = read_functions(
                arrays,
                space,
                stream=stream,
                by_name=by_name,
                shape=shape if space.layout == "points" else None,
                location=location,
            )
            if arrays and arrays[0].axes is None:
                _check_square(aligned, samples_are_later)
        return aligned.functions

    if not stored.output:
        inputs = read("input", "point" if problem.input.layout == "points" else None)
        return pair(inputs, inputs, by_name=by_name)
    if problem.output.layout == "grid":
        return pair(read("input", None), read("output", None), by_name=by_name)
    # On a mesh, the outputs decide whether values sit at the nodes or in the cells.
    outputs = read("output", None)
    inputs = read("input", outputs.labels.location if outputs.labels else None)
    return pair(inputs, outputs, by_name=by_name)


def without_pairs(
    inputs: Functions, problem: Problem, resolution: int | tuple[int, ...] | None
) -> Pairs:
    """No pairs, on the meshes that unsolved `inputs` and their outputs have."""
    none = inputs[:0].loaded()
    mesh = none.mesh
    if isinstance(mesh, Grid):
        grid = output_grid(problem.output.domain, resolution)
        mesh = grid if resolution else with_points_of(mesh, grid)
    values = np.empty((0, problem.output.channels, *mesh.shape))
    return Pairs(none, Functions(values, mesh, cells=none.cells))


def apart_from(inputs: Functions, *others: Functions) -> Functions:
    """The inputs that are in none of the other sets, so that no test input is trained on."""
    known = np.concatenate([each.summary.digest for each in others])
    is_new = ~np.isin(inputs.summary.digest, known)
    if not is_new.any():
        hint = "give inputs that are neither test inputs nor solved"
        raise BanachError("no unsolved input is left to train on", hint=hint)
    return inputs if is_new.all() else inputs[is_new]


def _like(array: StoredArray, trained: StoredArray) -> StoredArray:
    """A test array, with what it leaves out taken from the training array."""
    if array is trained:
        return array
    return array.model_copy(
        update={
            "axes": array.axes or trained.axes,
            "select": array.select or within_samples(trained.select),
            "missing": trained.missing if array.missing is None else array.missing,
            "columns": array.columns or trained.columns,
            "coordinates": array.coordinates or trained.coordinates,
            "points": array.points or _points_beside(array, trained, trained.points),
        }
    )


def _points_beside(
    array: StoredArray, trained: StoredArray, points: StoredPoints | None
) -> StoredPoints | None:
    """Points that were in the training values' file are looked for in the test values' file."""
    if points is None or points.file != trained.file:
        return None
    return points.model_copy(update={"file": array.file, "select": within_samples(points.select)})


def _check_square(aligned: Aligned, samples_are_later: bool) -> None:
    """With as many samples as points and no labels, a wrong order raises no other error."""
    functions, first = aligned.functions, aligned.arrays[0]
    shape = functions.values.shape
    is_labelled = first.labels.headers or not all(map(is_unnamed, first.labels.dimensions))
    if is_labelled or functions.is_streamed or len(shape) < 3 or shape[0] != shape[-1]:
        return
    by_sample, by_point = (roughness(functions.values, axis) for axis in (0, -1))
    if samples_are_later or 3 * by_sample < by_point:
        raise BanachError(
            f"the array has {shape[0]} entries on both its first and last axes, and its samples "
            "may well be on the last",
            hint="state its order, as in `axes: [x, sample]` or `axes: [sample, x]`",
        )
