"""The residual as evidence, for inputs whose true outputs are not known."""

import logging
from dataclasses import dataclass, replace
from typing import Self, final

import numpy as np

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.errors import BanachError, under_key
from banach.geometry.grids import Floats, Grid, Shape
from banach.geometry.sampled import Mesh
from banach.model.corrections import Corrector, has_equations, own_mesh, predicted_pairs
from banach.model.data_paths import naming_missing_files
from banach.model.metadata import Metadata
from banach.model.scores import ResidualScore, Score
from banach.model.scoring import assess
from banach.operator.operator import Operator
from banach.operator.queries import query_for
from banach.spec.model import Spec

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True)
class Evidence:
    """The residuals of some predictions.

    Attributes:
        residuals: One for each input.
        refined: The outputs after `--refine`, if it was asked for.
        before: Then, the residuals of the operator's own outputs.
    """

    residuals: Floats
    refined: Floats | None = None
    before: Floats | None = None

    @classmethod
    def of(
        cls, operator: Operator, spec: Spec, inputs: Functions, mesh: Mesh | None = None
    ) -> Self:
        """Of the operator's outputs on `mesh`, which is by default the model's own."""
        corrector = Corrector(spec)
        chunks = predicted_pairs(operator, inputs, mesh or own_mesh(operator, inputs))
        return cls(np.concatenate([corrector.residuals(pairs) for pairs in chunks]))

    @classmethod
    def by_refining(cls, operator: Operator, spec: Spec, inputs: Functions, mesh: Mesh) -> Self:
        """With the operator's outputs on `mesh` corrected by the equations."""
        corrector = Corrector(spec)
        parts = [corrector.refined(pairs) for pairs in predicted_pairs(operator, inputs, mesh)]
        refined, before, after = map(np.concatenate, zip(*parts, strict=True))
        return cls(after, refined, before)


def evidence_for(operator: Operator, spec: Spec, inputs: Functions) -> Evidence | None:
    """The residuals, if the spec has equations and the inputs' mesh can show them."""
    if not has_equations(spec):
        return None
    try:
        return Evidence.of(operator, spec, inputs)
    except BanachError as error:
        _log.warning("There is no residual for these inputs: %s", error.message)
        return None


def evaluated(
    operator: Operator, metadata: Metadata, resolution: Shape | None = None
) -> Score | ResidualScore:
    """The test error, with the residual beside it. With no true output, the residual alone."""
    if is_judged_by_residual(metadata.spec):
        return residual_score(operator, metadata, resolution)[0]
    assessment = assess(operator, metadata, resolution)
    if resolution is not None:
        return assessment.score
    return with_residuals(assessment.score, operator, metadata.spec, assessment.pairs.inputs)


def is_judged_by_residual(spec: Spec) -> bool:
    return has_equations(spec) and not spec.data.has_test_pairs()


def with_residuals(score: Score, operator: Operator, spec: Spec, inputs: Functions) -> Score:
    """A score on `inputs`, with their residuals if there are any."""
    evidence = evidence_for(operator, spec, inputs)
    if evidence is None:
        return score
    residuals = evidence.residuals
    return replace(score, residual=float(residuals.mean()), residuals=residuals.tolist())


def residual_score(
    operator: Operator, metadata: Metadata, resolution: Shape | None = None
) -> tuple[ResidualScore, Functions]:
    """The residuals on the source's held-out inputs, and those inputs."""
    spec = metadata.spec
    with spec.locating(), under_key("data"), naming_missing_files(spec):
        inputs = spec.data.test_inputs(spec.problem)
    if inputs is None:
        raise BanachError("the source has no test inputs", key=("data",))
    seen = np.zeros(len(inputs), bool)
    for sketch in metadata.seen.sketches:
        if "outputs" not in sketch.probes:
            seen |= sketch.originals([Pairs(inputs, inputs)])[0]
    if seen.all():
        raise BanachError(
            f"all {len(inputs)} test inputs are also in the training data",
            hint="`banach predict` gives the residual of any input",
        )
    inputs = inputs[~seen]
    mesh = own_mesh(operator, inputs)
    if resolution is not None:
        if not isinstance(mesh, Grid):
            raise BanachError("scattered outputs have no other resolution", hint="leave it out")
        mesh = query_for(operator, inputs.mesh, resolution, None)
    residuals = Evidence.of(operator, spec, inputs, mesh).residuals
    score = ResidualScore(
        residual=float(residuals.mean()),
        median_residual=float(np.median(residuals)),
        worst_residual=float(residuals.max()),
        resolution=mesh.shape,
        samples=len(inputs),
        residuals=residuals.tolist(),
        seen_in_training=int(seen.sum()),
    )
    return score, inputs
