"""Scores a model on data that neither training nor model selection saw."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from banach.components.registry import Registry
from banach.data.functions import Functions
from banach.data.metrics import relative, relative_errors, residuals
from banach.data.pairs import Pairs
from banach.errors import BanachError, under_key
from banach.geometry.grids import Floats, Grid, Shape
from banach.model.model import Model
from banach.model.saving import Folder, load
from banach.operator.applying import in_chunks
from banach.operator.operator import Operator
from banach.operator.rollout import rollout
from banach.runtime.devices import running_on


@final
@dataclass(frozen=True)
class StepScore:
    step: int
    relative_l2: float
    #: The same for always answering with the first state.
    persistence: float


@final
@dataclass(frozen=True)
class Score:
    """Relative L² errors, with quadrature weights, on the test set at one resolution."""

    #: The mean over samples.
    relative_l2: float
    #: The same for always answering with the mean training output.
    mean_baseline: float
    median: float
    worst: float
    resolution: tuple[int, ...]
    samples: int
    #: Test pairs left out because they are also in the training data.
    seen_in_training: int
    #: Each channel's own error, where there are several. A small one hides in the joint error.
    by_channel: dict[str, float]
    #: For trajectories: the errors of a rollout from each one's first state.
    by_step: list[StepScore]


def evaluate(
    folder: Folder,
    overrides: Iterable[str] = (),
    *,
    resolution: Shape | None = None,
    registry: Registry | None = None,
) -> Score:
    """Score a saved model on its test data. Overrides may point `data` at other files."""
    return score(load(folder, overrides, registry=registry), resolution)


def score(model: Model, resolution: Shape | None = None) -> Score:
    spec = model.spec
    pairs, left_out = unseen_test_pairs(model, resolution)
    with spec.locating():
        squares = _squared_errors(model.operator, pairs)
        trajectories = () if resolution else spec.data.test_trajectories(spec.problem)
    truth = pairs.outputs.summary.mean_square
    errors = relative(np.sqrt(squares.sum(axis=1)), pairs.outputs.norms)
    if not np.isfinite(errors).all():
        message = f"the prediction for test sample {np.isfinite(errors).argmin()} is not finite"
        raise BanachError(message, hint="check that the test data have the training data's units")
    baseline = [
        residuals(_like(model.metadata.mean_output, each), each).norms
        for each in pairs.outputs.chunks()
    ]
    channels = relative(np.sqrt(squares), np.sqrt(truth)).mean(axis=0).tolist()
    return Score(
        relative_l2=float(errors.mean()),
        mean_baseline=float(relative(np.concatenate(baseline), pairs.outputs.norms).mean()),
        median=float(np.median(errors)),
        worst=float(errors.max()),
        resolution=pairs.outputs.mesh.shape,
        samples=len(pairs),
        seen_in_training=left_out,
        by_channel=dict(zip(spec.output.channel_names, channels, strict=True))
        if len(channels) > 1
        else {},
        by_step=list(_rollout(model.operator, trajectories)),
    )


def unseen_test_pairs(model: Model, resolution: Shape | None = None) -> tuple[Pairs, int]:
    """The test pairs less those that training saw, and how many those were."""
    spec, sampling = model.spec, model.operator.sampling
    shape = None if resolution is None else Grid.of(spec.problem.output.domain, resolution).shape
    with spec.locating(), running_on(spec.hardware), under_key("data"):
        pairs = spec.data.test_pairs(spec.problem, shape)
        # Training may have seen them on a coarser grid that nests in theirs.
        sides = (pairs.inputs, sampling.input), (pairs.outputs, sampling.output)
        as_trained = Pairs(
            *(side if side.mesh.per_sample else side.on(mesh) for side, mesh in sides)
        )
        seen = np.isin(as_trained.fingerprints, model.metadata.seen)
        if seen.all():
            raise BanachError(
                f"all {len(pairs)} test pairs are also in the training data",
                hint="a score needs pairs that the model has not seen, as `test: 0.2` holds out",
            )
    return pairs[~seen], int(seen.sum())


def errors_on(operator: Operator, pairs: Pairs) -> Floats:
    """The operator's relative L² error on each pair."""
    return relative(np.sqrt(_squared_errors(operator, pairs).sum(axis=1)), pairs.outputs.norms)


def residuals_on(operator: Operator, pairs: Pairs) -> Iterator[Functions]:
    """Prediction less truth, chunk by chunk."""
    for span, outputs in in_chunks(operator, pairs.inputs, pairs.outputs.mesh):
        yield residuals(outputs, pairs.outputs[span])


def _squared_errors(operator: Operator, pairs: Pairs) -> Floats:
    """By sample and channel."""
    return np.concatenate([chunk.summary.mean_square for chunk in residuals_on(operator, pairs)])


def _like(mean: Functions, truth: Functions) -> Floats:
    """The mean output, at the points of `truth`."""
    repeated = mean[np.zeros(len(truth), int)] if truth.mesh.per_sample else mean
    return np.nan_to_num(repeated.on(truth.mesh).values)


def _rollout(operator: Operator, states: Sequence[Functions]) -> Iterator[StepScore]:
    if not states:
        return
    start = states[0].loaded()
    kept = start.complete().values if start.masked else start.values
    for number, state in enumerate(rollout(operator, start, len(states) - 1), 1):
        errors = relative_errors(state.values, states[number])
        persistence = relative_errors(kept, states[number])
        yield StepScore(number, float(errors.mean()), float(persistence.mean()))
