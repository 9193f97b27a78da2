"""Pairs inputs with their outputs."""

from dataclasses import replace

import numpy as np

from banach.components.sources import Problem
from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.geometry.grids import Grid, axis_fractions
from banach.io.cases import matching, sorting
from banach.io.units import check_units


def pair(inputs: Functions, outputs: Functions, *, by_name: bool = True) -> Pairs:
    """Join two sets by their cases' names if both have names, and otherwise by their order.

    Named cases are sorted by name, so that the order of a file's rows does not change a split.
    """
    if inputs.labels and outputs.labels:
        for name, units in outputs.labels.axis_units.items():
            if inputs.mesh.domain.same_box(outputs.mesh.domain):
                check_units(
                    units, inputs.labels.axis_units.get(name, ""), f"the output's axis {name}"
                )
    if by_name and inputs.cases is not None and outputs.cases is not None:
        names = inputs.cases.tolist()
        partners = matching(names, outputs.cases.tolist(), ("the inputs", "the outputs"))
        order = sorting(names)
        return Pairs(inputs.reordered(order), outputs.reordered(partners[order]))
    if len(inputs) != len(outputs):
        raise BanachError(
            f"unequal sample counts: {len(inputs)} inputs and {len(outputs)} outputs",
            hint="if samples are not on the first axis, state the order, as in `axes: [x, sample]`",
            key=("output",),
        )
    return Pairs(inputs, outputs)


def subsampled(pairs: Pairs, shape: tuple[int, ...]) -> Pairs:
    """The pairs on a coarser grid. Interpolated outputs would not be true ones, so it must nest."""
    fine, inputs = pairs.outputs.mesh, pairs.inputs
    if not isinstance(fine, Grid):
        raise BanachError("scattered outputs have no other resolution", hint="leave it out")
    coarse = _nested(fine, shape)
    if coarse is None:
        raise BanachError(
            f"the test outputs are on a grid of {fine}, which does not contain one of "
            f"{Grid(fine.domain, shape)}",
            hint="choose a resolution that takes every k-th point, or name other test files "
            "with --set data.test.input.file=... --set data.test.output.file=...",
        )
    if (
        isinstance(inputs.mesh, Grid)
        and inputs.mesh.shape == fine.shape
        and inputs.mesh.domain.same_box(fine.domain)
    ):
        inputs = inputs.on(_nested(inputs.mesh, shape) or Grid(inputs.mesh.domain, shape))
    return replace(pairs, inputs=inputs, outputs=pairs.outputs.on(coarse), steps=None)


def _nested(fine: Grid, shape: tuple[int, ...]) -> Grid | None:
    """The grid of `shape` whose points are all among those of `fine`, if there is one."""
    stretched = []
    for index, (axis, few) in enumerate(Grid(fine.domain, shape).axes):
        places = axis_fractions(axis, few) * axis.cells(fine.shape[index]) - axis.offset
        if not np.allclose(places, places.round(), rtol=0, atol=1e-9):
            return None
        kept = fine.fractions_along(index)[places.round().astype(int)]
        stretched.append(tuple(kept.tolist()) if fine.is_stretched(index) else None)
    return Grid(fine.domain, shape, tuple(stretched))


def with_labels_of(problem: Problem, pairs: Pairs) -> Problem:
    """The problem, with spaces that expect later data to be labelled as `pairs` were."""
    return replace(
        problem,
        input=replace(problem.input, labels=pairs.inputs.labels),
        output=replace(problem.output, labels=pairs.outputs.labels),
    )
