import numpy as np

from banach import (
    BanachError,
    Functions,
    Grid,
    Pairs,
    Problem,
    as_functions,
    axis_fractions,
    read_array,
    under_key,
)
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
    fine = pairs.outputs.grid
    coarse = Grid(fine.domain, shape)
    if not _nests(coarse, fine):
        raise BanachError(
            f"the test outputs are on a grid of {fine}, which does not contain one of {coarse}",
            hint="choose a resolution that takes every k-th point, or name other test files "
            "with --set data.test.input.file=... --set data.test.output.file=...",
        )
    inputs = pairs.inputs
    if inputs.grid.domain.same_box(fine.domain) and inputs.grid.shape == fine.shape:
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
        stored = getattr(files, side)
        with under_key(side):
            array = read_array(stored.file, stored.key)
            return as_functions(
                array, getattr(problem, side), stored.axes or getattr(source, side).axes
            )

    inputs, outputs = read("input"), read("output")
    if len(inputs) != len(outputs):
        raise BanachError(
            f"unequal sample counts: {len(inputs)} inputs and {len(outputs)} outputs",
            hint="if samples are not on the first axis, state the order, as in `axes: [x, sample]`",
            key=("output",),
        )
    return Pairs(inputs, outputs)
