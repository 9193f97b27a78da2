"""The residual of a spec's equations, and the unsolved inputs that training lowers it on."""

from dataclasses import replace

import numpy as np

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.data.splits import Splits, Unsolved
from banach.errors import BanachError, under_key
from banach.io.screening import check_range
from banach.residuals.estimates import rough_solutions
from banach.residuals.residual import Residual
from banach.spec.model import Spec

#: How many rough solutions a normaliser needs, and how many a fitted basis does.
_FOR_MOMENTS = 24
_FOR_A_BASIS = 200


def residual_of(spec: Spec) -> Residual:
    """The residual of the spec's equations, with the derivatives that it names or that suit it."""
    derivatives = spec.derivatives
    if derivatives is None:
        hint = "write them under `physics.equations`"
        raise BanachError("a residual needs equations, and the spec has none", hint=hint)
    return Residual.of(spec.problem, derivatives)


def unsolved_of(spec: Spec, pairs: Pairs) -> Unsolved | None:
    """The source's unsolved inputs on the mesh of `pairs`, if the objective learns from them."""
    settings = spec.training
    if not settings.objective.takes_unsolved:
        return None
    with under_key("data"):
        inputs = spec.data.unsolved_inputs(spec.problem)
        if not inputs:
            return None
        check_range(inputs, spec.hardware.dtype)
    if not inputs.mesh.per_sample:
        inputs = inputs.on(pairs.inputs.mesh)
    # As pairs, copies of an input stay on one side of the split.
    training, validation = Pairs(inputs, inputs).split(settings.validation, seed=settings.seed)
    return Unsolved(training.inputs, validation.inputs)


def with_estimates(spec: Spec, splits: Splits) -> Splits:
    """The splits, with rough solutions of some unsolved inputs if the stages need more to fit."""
    solved, unsolved = splits.training, splits.unsolved
    if unsolved is None:
        if not len(solved):
            raise BanachError(
                "expected solved pairs or unsolved inputs to train on, found none",
                hint="give `data` outputs, or inputs with `physics.equations`",
                key=("data",),
            )
        return splits
    if unsolved.estimates is not None:
        return splits
    has_basis = not (spec.encoder.trainable and spec.decoder.trainable)
    if len(solved):
        # A basis from a few pairs would cap all that the equations can add.
        can_join = spec.problem.output.layout == "grid" and solved.inputs.mesh.is_fixed
        if not (has_basis and can_join and len(solved) < _FOR_A_BASIS):
            return splits
    count = _FOR_A_BASIS - len(solved) if has_basis else _FOR_MOMENTS
    inputs = Pairs(unsolved.training, unsolved.training).drawn(count, seed=0).inputs
    outputs = rough_solutions(residual_of(spec), inputs, solved.outputs.mesh)
    if len(solved):
        inputs, outputs = _joined(solved.inputs, inputs), _joined(solved.outputs, outputs)
    return replace(splits, unsolved=replace(unsolved, estimates=Pairs(inputs, outputs)))


def _joined(first: Functions, second: Functions) -> Functions:
    values = np.concatenate([first.loaded().values, second.loaded().values])
    return Functions(values, first.mesh, masked=first.masked or second.masked)
