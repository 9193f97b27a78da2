"""Picks a method by a quick cross-validation on the training split."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from banach.data.pairs import Pairs
from banach.errors import BanachError, SpecError, under_key
from banach.model.scoring import errors_on
from banach.operator.operator import Operator
from banach.runtime.devices import running_on
from banach.spec.loading import load_spec
from banach.spec.model import Spec
from banach.training.run import train

Sections = dict[str, Any]

_MOST_COMPONENTS = 128
_MOST_SAMPLES, _MOST_VALUES = 2000, 2**25
_FOLDS = 3
#: A method must beat ridge regression by this much, or its lead may be the folds' noise.
_LEAD = 0.9

_log = logging.getLogger(__name__)


def linear_baseline(pairs: Pairs) -> Sections:
    """Ridge regression between as many principal components as the data have."""
    sizes = (side.values.shape[1] * side.common_mesh.size for side in (pairs.inputs, pairs.outputs))
    encoder, decoder = (
        {"kind": "pca", "components": min(size, len(pairs), _MOST_COMPONENTS)} for size in sizes
    )
    return {
        "encoder": encoder,
        "approximator": "linear",
        "decoder": decoder,
        "hardware": {"precision": "float64"},
    }


def choose_method(problem: Sections, minutes: float) -> tuple[Sections, dict[str, float]]:
    """The best method's sections, and every method's error on held-out training pairs."""
    reading = load_spec(problem | {"encoder": "pca", "approximator": "linear", "decoder": "pca"})
    with under_key("data"):
        pairs = reading.data.training_pairs(reading.problem)
    if len(pairs) < 4:
        raise BanachError(
            f"expected at least 5 pairs to choose a method, found {len(pairs)} to train on"
        )
    candidates = dict(_candidates(problem, linear_baseline(pairs), networks=minutes > 0))
    pairs = pairs.sample(_MOST_SAMPLES, _MOST_VALUES)
    folds = [
        pairs.split(0.2, seed=seed)
        for seed in range(1 if len(pairs) > 500 or pairs.in_time else _FOLDS)
    ]

    errors: dict[str, list[float]] = {}
    for name, sections in candidates.items():
        spec = load_spec(problem | sections).with_training(
            minutes=minutes or None, validation=0, calibration=0
        )
        # A network costs far more than a closed form, and cannot improve on an exact one.
        if spec.approximator.trainable and min(map(np.mean, errors.values())) < 1e-5:
            continue
        _log.info("Trying %s", name)
        with running_on(spec.hardware):
            tried = folds[:1] if spec.approximator.trainable else folds
            errors[name] = [
                float(errors_on(trained(spec, kept), held).mean()) for kept, held in tried
            ]
    # Each is measured against ridge regression on the same folds.
    ratios = {
        n: np.sum(e) / (np.sum(errors["linear"][: len(e)]) or 1e-300) for n, e in errors.items()
    }
    best = min(ratios, key=lambda name: _LEAD if name == "linear" else ratios[name])
    return candidates[best], {name: float(np.mean(each)) for name, each in errors.items()}


def trained(spec: Spec, pairs: Pairs) -> Operator:
    """An operator trained on `pairs`, and not saved."""
    return train(spec, data=pairs, quiet=True).operator


def _candidates(
    problem: Sections, linear: Sections, *, networks: bool
) -> Iterator[tuple[str, Sections]]:
    yield "linear", linear
    yield "kernel", linear | {"approximator": "kernel"}
    if networks:
        yield (
            "PCA-Net",
            {"encoder": linear["encoder"], "approximator": "mlp", "decoder": linear["decoder"]},
        )
        for kind in ("fno", "transformer"):  # the second only where the first does not fit
            sections = {"encoder": "lift", "approximator": kind, "decoder": "project"}
            with suppress(SpecError):
                load_spec(problem | sections)
                yield kind, sections
                return
