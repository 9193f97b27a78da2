"""Splits an operator's error on unseen pairs by cause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, final

import numpy as np

from banach.data.functions import Functions
from banach.data.metrics import relative
from banach.data.noise import white_noise
from banach.data.pairs import Pairs
from banach.geometry.grids import Floats
from banach.model.building import mapped
from banach.model.diagnosis.geometry import as_rows
from banach.model.diagnosis.probes import best_decoding_errors, share_lost_in_encoding
from banach.model.history import Epoch
from banach.model.model import Model
from banach.model.scoring import residuals_on
from banach.nn.modules import ApproximatorModule
from banach.operator.operator import Operator
from banach.spaces.types import Vector

Cause = Literal["encoder", "decoder", "approximator", "samples", "noise"]

_DECODED_SAMPLES = 24
_MOST_JACOBIAN_VALUES = 2**24
_REGRESSED_SAMPLES = 500

_NAMES: dict[Cause, str] = {
    "encoder": "what the encoder loses",
    "decoder": "what the decoder cannot represent",
    "approximator": "fit to the training data (bias)",
    "samples": "gap to unseen data (variance)",
    "noise": "noise floor",
}


@final
@dataclass(frozen=True)
class Part:
    cause: Cause
    name: str
    #: A relative L² error, or None if the part is not defined.
    error: float | None
    #: Why it is not defined.
    note: str = ""


@final
@dataclass(frozen=True)
class Fit:
    """An operator's residuals on some pairs."""

    pairs: Pairs
    residuals: Functions

    @classmethod
    def of(cls, operator: Operator, pairs: Pairs) -> "Fit":
        values = np.concatenate([chunk.values for chunk in residuals_on(operator, pairs)])
        return cls(pairs, pairs.outputs.with_values(values))

    @property
    def errors(self) -> Floats:
        return relative(self.residuals.norms, self.pairs.outputs.norms)

    @property
    def error(self) -> float:
        return float(self.errors.mean())


def learning_budget(
    model: Model, training: Fit, unseen: Fit, history: Sequence[Epoch]
) -> list[Part]:
    """Parts whose squares add up to the error's."""
    noise = _noise(model, unseen)
    decoder = _decoder(model, training, noise if isinstance(noise, float) else 0.0)
    found: dict[Cause, float | str] = {
        "noise": noise,
        "decoder": decoder,
        "encoder": _encoder(model, training, unseen),
    }
    # The training error already holds those three, and the gap is whatever is left.
    known = sum(error**2 for error in found.values() if isinstance(error, float))
    found |= {
        "approximator": math.sqrt(max((_later_gain(history) * training.error) ** 2 - known, 0)),
        "samples": math.inf,
    }
    left, parts = unseen.error**2, {}
    for cause, error in found.items():
        if isinstance(error, str):
            parts[cause] = Part(cause, _NAMES[cause], None, error)
        else:
            left -= (square := min(error**2, left))
            parts[cause] = Part(cause, _NAMES[cause], math.sqrt(square))
    return [parts[cause] for cause in _NAMES]


def reference_budget(operator: Operator, reference: ApproximatorModule, unseen: Fit) -> list[Part]:
    """With the exact map in the network's place, only sampling and reconstruction can err."""
    exact = Fit.of(replace(operator, approximator=reference), unseen.pairs)
    apart = unseen.residuals.with_values(unseen.residuals.values - exact.residuals.values)
    return [
        Part("approximator", "flow error", Fit(unseen.pairs, apart).error),
        Part("decoder", "reconstruction error", exact.error),
    ]


def _later_gain(history: Sequence[Epoch]) -> float:
    """How much the loss fell after the saved epoch. Stopping there was for want of samples."""
    scored = [epoch for epoch in history if epoch.validation_error is not None and epoch.loss > 0]
    if not scored:
        return 1.0
    saved = min(scored, key=lambda epoch: epoch.validation_error or 0)
    return min(scored[-1].loss / saved.loss, 1.0)


def _noise(model: Model, unseen: Fit) -> float | str:
    outputs = unseen.pairs.outputs
    in_outputs, in_residuals = white_noise(outputs), white_noise(unseen.residuals)
    if in_outputs is not None and in_residuals is not None:
        # Each also holds some fine detail, so the smaller is nearer the truth.
        return min(
            float(relative(each, outputs.norms).mean()) for each in (in_outputs, in_residuals)
        )
    if level := model.spec.data.output_noise:
        return level
    return "noise shows only on a grid of 12 or more points, so any counts as bias or variance"


def _decoder(model: Model, training: Fit, noise: float) -> float | str:
    latent, outputs = model.spec.types[2], training.pairs.outputs
    if not isinstance(latent, Vector):
        return "it reads a whole field, so it has no basis to run out of"
    if latent.size * outputs.values[0].size > _MOST_JACOBIAN_VALUES:
        return "it is too large to invert, so its error counts as bias"
    # On training pairs, since a basis that misses only unseen ones lacks samples, not terms.
    best = best_decoding_errors(model.operator, training.pairs[:_DECODED_SAMPLES])
    share = best.mean() / (training.errors[:_DECODED_SAMPLES].mean() or 1)
    unfitted_noise = noise**2 * max(1 - latent.size / outputs.values[0].size, 0)
    return math.sqrt(max((share * training.error) ** 2 - unfitted_noise, 0))


def _encoder(model: Model, training: Fit, unseen: Fit) -> float | str:
    code = model.spec.types[1]
    if not isinstance(code, Vector):
        return "it gives a whole field, so it has no size to run out of"
    if code.size >= model.operator.sampling.count:
        return "it has more numbers than there are samples, so its loss counts as variance"
    fits = unseen, training  # which may have been learnt by heart, and only make up the numbers
    inputs, codes, residuals = (
        np.concatenate(each)[:_REGRESSED_SAMPLES]
        for each in (
            [as_rows(fit.pairs.inputs.on(model.operator.sampling.input)) for fit in fits],
            [mapped(model.operator.encoder, fit.pairs.inputs).astype(float) for fit in fits],
            [as_rows(fit.residuals.on(model.operator.sampling.output, fill=True)) for fit in fits],
        )
    )
    error = np.concatenate([fit.errors for fit in fits])[:_REGRESSED_SAMPLES].mean()
    return float(error) * math.sqrt(share_lost_in_encoding(inputs, codes, residuals))
