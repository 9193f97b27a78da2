"""Scores a model on data that neither training nor model selection saw."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from banach.data.functions import Functions
from banach.data.metrics import (
    field_errors,
    ratio_of_errors,
    ratio_to_mean,
    relative,
    residuals,
    squared_errors_of_mean,
)
from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.geometry.grids import Floats, Shape
from banach.model.figures_of_merit import Figures
from banach.model.metadata import Metadata
from banach.model.rollouts.scoring import RolloutAssessment, assess_rollouts
from banach.model.scores import Score
from banach.model.test_data import all_test_pairs, have_data_changed, reading_data, unseen
from banach.model.titles import channel_names, field_names
from banach.operator.applying import in_chunks
from banach.operator.operator import Operator
from banach.operator.queries import check_placed

Watcher = Callable[[Functions], object]


@final
@dataclass(frozen=True)
class Assessment:
    """A score, with what it was computed from.

    Attributes:
        score: The result.
        pairs: The pairs that were scored.
        errors: Each one's relative L² error, of shape (sample,).
        squares: Their squared absolute errors, of shape (sample, channel).
        figures: Their peaks and integrals, unless the outputs are scalars.
        rollouts: For trajectories, how the rollouts of their runs went.
    """

    score: Score
    pairs: Pairs
    errors: Floats
    squares: Floats
    figures: Figures | None
    rollouts: RolloutAssessment | None = None


def score(operator: Operator, metadata: Metadata, resolution: Shape | None = None) -> Score:
    """Score a model on its spec's test pairs, at their own resolution or at another."""
    return assess(operator, metadata, resolution).score


def assess(
    operator: Operator,
    metadata: Metadata,
    resolution: Shape | None = None,
    *,
    watch: Watcher | None = None,
) -> Assessment:
    """`score`, with each pair's errors. The test set is predicted once.

    Args:
        operator: The model's operator.
        metadata: Its metadata.
        resolution: The points on each axis of the outputs' grid. By default, the source's own.
        watch: It is called with each chunk of residuals, prediction less truth, in order.
    """
    offered = all_test_pairs(operator, metadata, resolution)
    with reading_data(metadata.spec):
        pairs = unseen(operator, metadata, offered)
    data_changed = have_data_changed(metadata)
    assessment = _noting_left_out(_assess_pairs(operator, metadata, pairs, watch), offered)
    if resolution is None:
        assessment = _with_rollouts(operator, metadata, assessment)
    return replace(assessment, score=replace(assessment.score, data_changed=data_changed))


def score_pairs(operator: Operator, metadata: Metadata, pairs: Pairs) -> Score:
    """Score a model on all of `pairs` but those that it has seen."""
    kept = unseen(operator, metadata, pairs)
    assessment = _noting_left_out(_assess_pairs(operator, metadata, kept), pairs)
    return _with_rollouts(operator, metadata, assessment).score


def residuals_on(operator: Operator, pairs: Pairs) -> Iterator[Functions]:
    """Prediction less truth, chunk by chunk."""
    for span, outputs in in_chunks(operator, pairs.inputs, pairs.outputs.mesh):
        yield residuals(outputs, pairs.outputs[span])


def squared_errors_on(operator: Operator, pairs: Pairs, watch: Watcher | None = None) -> Floats:
    """‖predicted − truth‖², of shape (sample, channel). `watch` sees each chunk of residuals."""
    squares = []
    for chunk in residuals_on(operator, pairs):
        squares.append(chunk.summary.mean_square)
        if watch is not None:
            watch(chunk)
    return np.concatenate(squares)


def errors_on(operator: Operator, pairs: Pairs) -> Floats:
    """The operator's relative L² error on each pair: the mean of its fields' errors."""
    errors = field_errors(squared_errors_on(operator, pairs), pairs.outputs, operator.output)
    return np.asarray(errors.mean(axis=1))


def ratio_on(operator: Operator, pairs: Pairs, mean: Functions) -> float:
    """The operator's `ratio_to_mean` on `pairs`, where `mean` is the mean training output."""
    return ratio_to_mean(squared_errors_on(operator, pairs), pairs.outputs, mean, operator.output)


def _assess_pairs(
    operator: Operator, metadata: Metadata, pairs: Pairs, watch: Watcher | None = None
) -> Assessment:
    space, truth = operator.output, pairs.outputs
    check_placed(operator.input, "input", pairs.inputs.mesh, operator.sampling.input)
    check_placed(space, "output", truth.mesh, operator.sampling.output)
    chunks: list[Figures] = []

    def measure(chunk: Functions) -> None:
        start = sum(len(each.total) for each in chunks)
        chunks.append(Figures.of(truth[start : start + len(chunk)].loaded(), chunk, space))
        if watch is not None:
            watch(chunk)

    with metadata.spec.locating():
        squares = squared_errors_on(operator, pairs, measure)
    by_field = field_errors(squares, truth, space)
    errors = by_field.mean(axis=1)
    if not np.isfinite(errors).all():
        message = f"the prediction for test sample {np.isfinite(errors).argmin()} is not finite"
        raise BanachError(message, hint="check that the test data have the training data's units")

    baseline = squared_errors_of_mean(metadata.mean_output, truth)
    result = Score(
        relative_l2=float(errors.mean()),
        ratio_to_mean=ratio_of_errors(squares, baseline, truth, space),
        mean_baseline=float(field_errors(baseline, truth, space).mean()),
        median=float(np.median(errors)),
        worst=float(errors.max()),
        resolution=truth.mesh.shape,
        samples=len(pairs),
    )
    if space.channels > 1:
        by_channel = relative(np.sqrt(squares), np.sqrt(truth.summary.mean_square))
        result = replace(result, by_channel=_named_means(channel_names(space), by_channel))
    if len(space.quantities) < space.channels:
        result = replace(result, by_field=_named_means(field_names(space), by_field))
    if space.form == "scalars":
        return Assessment(result, pairs, errors, squares, None)
    figures = Figures.joined(chunks)
    result = replace(
        result,
        peak=_named_means(field_names(space), figures.peak_errors),
        integral=_named_means(field_names(space), figures.integral_errors),
        by_node=float(figures.node_errors.mean()) if space.form == "points" else None,
    )
    return Assessment(result, pairs, errors, squares, figures)


def _named_means(names: Sequence[str], errors: Floats) -> dict[str, float]:
    return dict(zip(names, errors.mean(axis=0).tolist(), strict=True))


def _noting_left_out(assessment: Assessment, offered: Pairs) -> Assessment:
    """With a count of the `offered` pairs, and of their runs, that were not all scored."""
    kept = assessment.pairs
    result = replace(assessment.score, seen_in_training=len(offered) - len(kept))
    if offered.steps is not None and kept.steps is not None:
        before = np.bincount(offered.steps.runs)
        after = np.bincount(kept.steps.runs, minlength=len(before))
        result = replace(result, seen_trajectories=int(np.sum(after < before)))
    return replace(assessment, score=result)


def _with_rollouts(operator: Operator, metadata: Metadata, assessment: Assessment) -> Assessment:
    if assessment.pairs.steps is None:
        return assessment
    rollouts = assess_rollouts(operator, metadata, assessment.pairs)
    result = replace(assessment.score, by_step=rollouts.by_step, rollout=rollouts.score)
    return replace(assessment, score=result, rollouts=rollouts)
