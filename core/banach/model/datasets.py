"""Reads a spec's data, and divides them without a leak."""

import logging

import numpy as np

from banach.components.sources import Source
from banach.data.noise import with_noise
from banach.data.pairs import Pairs
from banach.data.splits import Splits
from banach.errors import BanachError, under_key
from banach.io.screening import check_range
from banach.model.data_paths import naming_missing_files
from banach.model.metadata import Metadata
from banach.model.physics import unsolved_of
from banach.model.reading import read_training_pairs
from banach.model.solvers import is_solver, stand_ins
from banach.spec.model import Spec

#: A 90% interval needs nine calibration samples, which a smaller set cannot spare.
_LEAST_CALIBRATION = 9
_LEAST_TO_SPARE = 60

_log = logging.getLogger(__name__)


def training_pairs(spec: Spec) -> Pairs:
    """All of the source's pairs but those for testing, checked and with any noise added.

    A solver needs none, and gets an empty set if the source has none or cannot compute them.
    """
    failure = None
    if spec.data.has_pairs() or not is_solver(spec):
        try:
            return _read_pairs(spec)
        except BanachError as error:
            failure = error
    unsolved = stand_ins(spec)
    if unsolved is None or unsolved.estimates is None:
        raise failure or BanachError("expected pairs or inputs, found none", key=("data",))
    if failure is not None:
        _log.warning("The model is made without solved pairs, since %s", failure.message)
    return unsolved.estimates[:0]


def _read_pairs(spec: Spec) -> Pairs:
    with under_key("data"):
        pairs = read_training_pairs(spec)
        if not len(pairs):
            return pairs
        for functions in (pairs.inputs, pairs.outputs):
            check_range(functions, spec.hardware.dtype)
    return with_noise(pairs, spec.data.output_noise)


def calibration_pairs(spec: Spec, splits: Splits) -> Pairs:
    """Those that the source makes, or else those held out of training."""
    source = spec.data
    if not len(splits.training) and is_solver(spec):
        return splits.calibration
    made = source.calibration_pairs(spec.problem)
    return with_noise(made, source.output_noise) if made else splits.calibration


def splits_of(metadata: Metadata) -> Splits:
    """A saved model's splits, if its source still gives the data that it was trained on."""
    with naming_missing_files(metadata.spec):
        pairs = training_pairs(metadata.spec)
    # Format 1, which has no probes, sized its calibration split by pairs, even of trajectories.
    splits = split(metadata.spec, pairs, count_groups=bool(metadata.seen.own.probes))
    check_same_data(metadata, splits)
    return splits


def check_same_data(metadata: Metadata, splits: Splits) -> None:
    """Refuse `splits` unless they hold the pairs that the model was trained on, and no others."""
    spec, own = metadata.spec, metadata.seen.own
    is_same = (
        np.isin(own.fingerprints, splits.seen).all()
        and np.isin(splits.seen, metadata.seen.fingerprints).all()
    )
    if not is_same and len(splits.training) and spec.data.is_generated:
        # Generated data may differ in their last bits from one machine to another.
        now, then = splits.training.outputs.mean().values, metadata.mean_output.values
        is_same = now.shape == then.shape and abs(now - then).max() <= 1e-6 * abs(then).max()
    if not is_same:
        raise BanachError(
            "these are not the data that the model was trained on",
            hint="point `data` at the original files, or start a different run in another folder",
            key=("data",),
        )


def split(spec: Spec, pairs: Pairs, *, count_groups: bool = True) -> Splits:
    """Divide `pairs` as the spec's `training` section says.

    Args:
        spec: The spec.
        pairs: All but the test pairs.
        count_groups: Whether to hold out enough whole trajectories for a 90% interval, if there
            are so many that they can be spared.
    """
    settings = spec.training
    share = 0.0
    fitting = None
    makes_its_own = type(spec.data).calibration_pairs is not Source.calibration_pairs
    if settings.calibration and not makes_its_own and len(pairs) >= _LEAST_TO_SPARE:
        share = max(settings.calibration, _LEAST_CALIBRATION / len(pairs))
        if count_groups and pairs.groups is not None and not pairs.in_time:
            groups = len(np.unique(pairs.groups))
            if groups >= _LEAST_TO_SPARE:
                share = max(share, _LEAST_CALIBRATION / groups)
    pairs, calibration = pairs.split(share, seed=settings.seed + 1)
    # With no descent there is no epoch to choose.
    held_out = settings.validation if spec.descends else 0
    training, validation = pairs.split(held_out, seed=settings.seed)
    if settings.samples:
        training = _subset(training, settings.samples, settings.seed, by_run=count_groups)
    if settings.fit_share:
        training, fitting = training.split(settings.fit_share, seed=settings.seed + 2)
        if not len(fitting):
            message = "expected training pairs that can be split in two, found one group of them"
            raise BanachError(message, hint="leave it out", key=("training", "fit_share"))
    unsolved = (None if len(training) else stand_ins(spec)) or unsolved_of(spec, training)
    return Splits(training, validation, calibration, fitting, unsolved)


def _subset(pairs: Pairs, count: int, seed: int, *, by_run: bool) -> Pairs:
    if count > len(pairs):
        raise BanachError(
            f"expected at most {len(pairs)}, the pairs that are not held out, found {count}",
            hint="ask for fewer, or give the source more",
            key=("training", "samples"),
        )
    if pairs.steps is None or not by_run:
        return pairs.drawn(count, seed=[seed, 4])
    # Steps are taken a run at a time, so that they still follow one another.
    ranks = np.random.default_rng([seed, 4]).permutation(len(pairs.steps.trajectories))
    return pairs[np.sort(np.argsort(ranks[pairs.steps.runs], kind="stable")[:count])]


def with_labels(spec: Spec, pairs: Pairs) -> Spec:
    """The spec, with its spaces holding what `pairs` were called in the user's data."""
    spaces = {
        "input": spec.input.model_copy(update={"labels": pairs.inputs.labels}),
        "output": spec.output.model_copy(update={"labels": pairs.outputs.labels}),
    }
    return spec.model_copy(update=spaces)
