"""Scores a model on data that neither training nor model selection saw."""

import math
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
    squared_errors,
    squared_errors_of_mean,
)
from banach.data.pairs import Pairs
from banach.data.trajectories import Trajectories
from banach.errors import BanachError
from banach.geometry.grids import Floats, Shape
from banach.model.figures_of_merit import Figures
from banach.model.metadata import Metadata
from banach.model.scores import Score, StepScore
from banach.model.test_data import have_data_changed, unseen, unseen_test_pairs, unseen_trajectories
from banach.model.titles import field_names
from banach.operator.applying import in_chunks
from banach.operator.operator import Operator
from banach.operator.queries import check_placed
from banach.operator.rollout import rollout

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
    """

    score: Score
    pairs: Pairs
    errors: Floats
    squares: Floats
    figures: Figures | None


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
    pairs, left_out = unseen_test_pairs(operator, metadata, resolution)
    data_changed = have_data_changed(metadata)
    assessment = _assess_pairs(operator, metadata, pairs, watch)
    result = replace(assessment.score, seen_in_training=left_out, data_changed=data_changed)
    if resolution is None:
        runs, seen = unseen_trajectories(operator, metadata)
        result = replace(result, by_step=_rollout_scores(operator, runs), seen_trajectories=seen)
    return replace(assessment, score=result)


def score_pairs(operator: Operator, metadata: Metadata, pairs: Pairs) -> Score:
    """Score a model on all of `pairs` but those that it has seen."""
    pairs, left_out = unseen(operator, metadata, pairs)
    return replace(_assess_pairs(operator, metadata, pairs).score, seen_in_training=left_out)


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
        result = replace(result, by_channel=_named_means(space.channel_names, by_channel))
    if len(space.quantities) < space.channels:
        names = [quantity.name for quantity in space.quantities]
        result = replace(result, by_field=_named_means(names, by_field))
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


def _rollout_scores(operator: Operator, runs: Trajectories | None) -> list[StepScore]:
    if not runs:
        return []

    def error(predicted: Functions, truth: Functions) -> float:
        squares = squared_errors(predicted.values, truth)
        mean = float(field_errors(squares, truth, operator.output).mean())
        return mean if math.isfinite(mean) else math.inf

    start = runs.state(runs.history - 1)
    kept = start.on(start.mesh, fill=True) if start.masked else start
    scores = []
    for step, predicted in enumerate(rollout(operator, runs, int(runs.steps.max())), 1):
        going = runs.steps >= step
        truth = runs.state(runs.history - 1 + step)[going]
        scores.append(StepScore(step, error(predicted[going], truth), error(kept[going], truth)))
    return scores
