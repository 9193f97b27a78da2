"""Learns, once training has ended, what a model has seen and how far it can be trusted."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from banach.data.pairs import Pairs
from banach.data.splits import Splits
from banach.errors import BanachError, RefusalError
from banach.geometry.grids import Floats
from banach.model.datasets import calibration_pairs, splits_of
from banach.model.edits import digest_of
from banach.model.history import Epoch
from banach.model.intervals import (
    Intervals,
    Uncalibrated,
    conformal_bands,
    independent_groups,
    supports_of,
)
from banach.model.metadata import Metadata
from banach.model.novelty import Trust
from banach.model.rollouts.calibration import bands_by_step
from banach.model.scoring import residuals_on
from banach.model.seen import Seen, Sketch
from banach.model.test_data import is_left_out
from banach.operator.operator import Operator
from banach.runtime.devices import running_on
from banach.spec.model import Spec

_SPLIT_BY_TIME = Uncalibrated(
    "its data were split by time, and the errors of earlier steps do not vouch for later ones"
)

_log = logging.getLogger(__name__)


def describe(
    operator: Operator,
    spec: Spec,
    splits: Splits,
    *,
    history: Iterable[Epoch],
    seconds: float,
    finished: bool,
    parent: Metadata | None = None,
) -> Metadata:
    """The metadata of an operator that has been trained.

    Args:
        operator: The weights to describe.
        spec: The resolved spec, with the data's labels.
        splits: The data that it was trained on.
        history: The loss and the validation error of each epoch.
        seconds: The time of fitting and descent.
        finished: False for a run that stopped early. It gets no intervals.
        parent: The metadata of the model that training started from.
    """
    pairs = splits.calibration
    if finished and spec.training.calibration:
        pairs = calibration_pairs(spec, splits)
    inherited = () if parent is None else parent.seen.sketches
    held_out = [splits.validation.inputs, pairs.inputs]
    if splits.unsolved is not None:
        held_out += [splits.training.inputs, splits.unsolved.training, splits.unsolved.validation]
    metadata = Metadata(
        spec=spec,
        mean_output=splits.examples.outputs.mean(),
        output_scales=splits.examples.outputs.channel_moments()[1],
        seen=Seen((*inherited, *Sketch.all_of(splits, spec))),
        trust=Trust.learnt(splits.inputs, [each for each in held_out if len(each)]),
        intervals=Uncalibrated("its training did not finish"),
        history=tuple(history),
        training_seconds=seconds,
        finished=finished,
    )
    if not finished:
        return metadata
    if not len(splits.training) and not len(pairs):
        return replace(
            metadata, intervals=Uncalibrated("it had no solved pair to measure errors on")
        )
    if splits.training.in_time:
        return replace(metadata, intervals=_SPLIT_BY_TIME)
    try:
        intervals = _calibrated(operator, metadata, pairs, splits.examples)
    except RefusalError as refusal:
        _log.warning("The model has no prediction intervals, since in calibration %s", refusal)
        return replace(metadata, intervals=Uncalibrated(f"in calibration {refusal.message}"))
    return replace(metadata, intervals=intervals)


def calibrate(operator: Operator, metadata: Metadata, pairs: Pairs | None = None) -> Metadata:
    """`metadata`, with intervals that hold for `operator` on the meshes of `pairs`.

    Args:
        operator: The weights to calibrate.
        metadata: What is known of them.
        pairs: By default, those that training set aside. Any that it saw are left out.
    """
    spec = metadata.spec
    with spec.locating(), running_on(spec.hardware):
        if pairs is None:
            splits = splits_of(metadata)
            like = splits.training
            pairs = calibration_pairs(spec, splits)
        else:
            like = pairs
        if like.in_time:
            message = f"the model cannot be calibrated, since {_SPLIT_BY_TIME.reason}"
            raise BanachError(message, hint="give independent pairs as data=(inputs, outputs)")
        intervals = _calibrated(operator, metadata, pairs, like)
    if not intervals.groups:
        raise BanachError(
            f"expected pairs that the model has not seen, found none among {len(pairs)}",
            hint="give new ones, as data=(inputs, outputs)",
        )
    return replace(metadata, intervals=intervals)


def _calibrated(operator: Operator, metadata: Metadata, pairs: Pairs, like: Pairs) -> Intervals:
    """Calibrate on the unseen `pairs`. Those `like` them show how large a sample's cloud may be."""
    errors: list[Floats] = [np.empty((0, operator.output.channels))]
    if len(pairs):
        pairs = pairs[~is_left_out(operator, metadata, pairs)]
        errors += [chunk.summary.largest for chunk in residuals_on(operator, pairs)]
    largest = np.concatenate(errors)
    if not np.isfinite(largest).all():
        raise RefusalError("a prediction is not finite", hint="check the weights and the units")
    labels = independent_groups(pairs)
    levels, half_widths = conformal_bands(largest, metadata.output_scales, labels)
    by_step = None
    if len(pairs):
        # The band's ends are rounded when they are written, which must not narrow it.
        rounding = np.finfo(operator.hardware.dtype).eps * pairs.outputs.summary.largest.max(axis=0)
        half_widths = half_widths + rounding
        if pairs.steps is not None:
            by_step = bands_by_step(operator, metadata, pairs.steps) + rounding
    inputs, outputs = supports_of(pairs, like) if len(pairs) else supports_of(like)
    groups = len(np.unique(labels))
    return Intervals(levels, half_widths, groups, inputs, outputs, digest_of(operator), by_step)
