from typing import Any

import numpy as np

from banach import BanachError, Grid
from banach.components import Problem, StoredArray, parts_of
from banach.data import Functions, Pairs
from banach.errors import under_key
from banach.geometry import axis_fractions
from banach.io import read_functions, roughness
from banach_plugins.sources.files import Files, TestFiles


def read_training(source: Files, problem: Problem) -> Pairs:
    pairs = _read(source, source, problem)
    if isinstance(source.test, TestFiles):
        read_test(source, problem)  # so that a fault in it shows before training, not after
        return pairs
    return pairs.split(source.test, seed=source.seed)[0]


def read_test(source: Files, problem: Problem) -> Pairs:
    if isinstance(source.test, TestFiles):
        with under_key("test"):
            return _read(source.test, source, problem)
    pairs = _read(source, source, problem).split(source.test, seed=source.seed)[1]
    if len(pairs) == 0:
        hint = "name test files with data.test.input and data.test.output"
        raise BanachError("no samples were held out", hint=hint, key=("test",))
    return pairs


def subsampled(pairs: Pairs, shape: tuple[int, ...]) -> Pairs:
    """The pairs on a coarser grid. Interpolated outputs would not be true ones, so it must nest."""
    if not isinstance(fine := pairs.outputs.mesh, Grid):
        raise BanachError("scattered outputs have no other resolution", hint="leave it out")
    coarse = Grid(fine.domain, shape)
    if not _nests(coarse, fine):
        raise BanachError(
            f"the test outputs are on a grid of {fine}, which does not contain one of {coarse}",
            hint="choose a resolution that takes every k-th point, or name other test files "
            "with --set data.test.input.file=... --set data.test.output.file=...",
        )
    inputs = pairs.inputs
    gridded = isinstance(inputs.mesh, Grid) and inputs.mesh.shape == fine.shape
    if gridded and inputs.mesh.domain.same_box(fine.domain):
        inputs = inputs.on(Grid(inputs.grid.domain, shape))
    return Pairs(inputs, pairs.outputs.on(coarse))


def _nests(coarse: Grid, fine: Grid) -> bool:
    positions = (
        axis_fractions(axis, few) * axis.cells(many) - axis.offset
        for (axis, few), many in zip(coarse.axes, fine.shape, strict=True)
    )
    return all(np.allclose(each, each.round(), rtol=0, atol=1e-9) for each in positions)


def _read(files: Files | TestFiles, source: Files, problem: Problem) -> Pairs:
    def read(side: str) -> Functions:
        arrays, trained = (parts_of(getattr(each, side)) for each in (files, source))
        if len(arrays) == len(trained):
            arrays = tuple(map(_like, arrays, trained))
        with under_key(side):
            space = getattr(problem, side)
            if (space.layout == "points") != any(array.points for array in arrays):
                message = (
                    f"expected {'' if space.layout == 'points' else 'no '}`points`, for {space}"
                )
                raise BanachError(message, hint="lay out the test data as the training data are")
            functions, _ = read_functions(arrays, space, stream=source.stream)
            _check_square(functions, arrays, source)
        return functions

    inputs, outputs = read("input"), read("output")
    if len(inputs) != len(outputs):
        raise BanachError(
            f"unequal sample counts: {len(inputs)} inputs and {len(outputs)} outputs",
            hint="if samples are not on the first axis, state the order, as in `axes: [x, sample]`",
            key=("output",),
        )
    return Pairs(inputs, outputs)


def _like(array: StoredArray, trained: StoredArray) -> StoredArray:
    """A test array, with what it leaves out taken from the training array."""
    if array is trained:
        return array
    select = {name: each for name, each in trained.select.items() if name != "sample"}
    return array.model_copy(
        update={
            "axes": array.axes or trained.axes,
            "select": array.select or select,
            "missing": trained.missing if array.missing is None else array.missing,
            "points": array.points or _beside(trained.points, trained, array),
        }
    )


def _beside(points: Any, trained: StoredArray, array: StoredArray) -> Any:
    """Points that were in the training values' file are looked for in the test values' file."""
    if points is None or points.file != trained.file:
        return None
    select = {name: each for name, each in points.select.items() if name != "sample"}
    return points.model_copy(update={"file": array.file, "select": select})


def _check_square(functions: Functions, arrays: tuple[StoredArray, ...], source: Files) -> None:
    """With as many samples as points, a wrong order raises no other error."""
    shape = functions.values.shape
    if arrays[0].axes or functions.is_streamed or len(shape) < 3 or shape[0] != shape[-1]:
        return
    stated = (array.axes for side in (source.input, source.output) for array in parts_of(side))
    by_sample, by_point = (roughness(functions.values, axis) for axis in (0, -1))
    if any(axes and axes[0] != "sample" for axes in stated) or 3 * by_sample < by_point:
        raise BanachError(
            f"the array has {shape[0]} entries on both its first and last axes, and its samples "
            "may well be on the last",
            hint="state its order, as in `axes: [x, sample]` or `axes: [sample, x]`",
        )
