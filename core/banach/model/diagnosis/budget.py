"""Splits an operator's error on unseen pairs by cause.

Each part has a measurement of its own. None is cut to fit the total, and none is given what the
others leave, so the squares of the parts need not add up to the square of the error.
Inside this module an error is an array of ratios, one for each field: see `Residuals`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, final

import numpy as np

from banach.data.functions import Functions
from banach.data.noise import white_noise
from banach.geometry.grids import Floats
from banach.model.diagnosis.geometry import as_rows, standardised_rows
from banach.model.diagnosis.probes import nearest_decodings, shares_lost_in_encoding
from banach.model.diagnosis.residuals import Residuals
from banach.model.history import Epoch
from banach.model.metadata import Metadata
from banach.nn.modules import ApproximatorModule, ErrorPart
from banach.operator.operator import Operator
from banach.spaces.types import Vector

Cause = Literal["encoder", "decoder", "approximator", "samples", "noise"]
#: A part's ratio for each field, or the reason why it is not defined.
Measurement = Floats | str

_DECODED_SAMPLES = 24
_MOST_JACOBIAN_VALUES = 2**24
_REGRESSED_SAMPLES = 500

NAMES: dict[Cause, str] = {
    "encoder": "what the encoder loses",
    "decoder": "what the decoder cannot represent",
    "approximator": "fit to the training data (bias)",
    "samples": "gap to unseen data (variance)",
    "noise": "noise floor",
}


@final
@dataclass(frozen=True)
class Codes:
    """What an encoder that gives a vector makes of the inputs, each of shape (sample, size)."""

    training: Floats
    unseen: Floats


def measure_declared_parts(
    operator: Operator, parts: Sequence[ErrorPart], unseen: Residuals
) -> list[Floats]:
    """The sizes of the parts that an approximator declares. Each answer is computed once."""
    known = {id(operator.approximator): unseen.functions.values}

    def residuals_with(approximator: ApproximatorModule) -> Floats:
        if id(approximator) not in known:
            changed = replace(operator, approximator=approximator)
            found = Residuals.of(changed, unseen.pairs, unseen.mean_output)
            known[id(approximator)] = found.functions.values
        return np.asarray(known[id(approximator)])

    sizes = []
    for part in parts:
        difference = residuals_with(part.approximator)
        if part.against is not None:
            difference = difference - residuals_with(part.against)
        sizes.append(unseen.with_values(difference).ratios)
    return sizes


def measure_usual_parts(
    operator: Operator,
    metadata: Metadata,
    training: Residuals,
    unseen: Residuals,
    codes: Codes | None,
) -> dict[Cause, Measurement]:
    """The sizes of the five parts that any learned operator's error has, in the order of NAMES."""
    noise = _noise(unseen, metadata.spec.data.output_noise)
    # A model may have learnt some of its training pairs' noise by heart.
    training_noise = _or_zero(_noise(training, metadata.spec.data.output_noise))
    encoder = _encoder_loss(operator, training, unseen, codes)

    latent = metadata.spec.types[2]
    values = training.functions.values[0].size
    decoder: Measurement
    misfit_square = training.ratios**2 - training_noise**2
    if not isinstance(latent, Vector):
        decoder = "it reads a whole field, so it has no basis to run out of"
    elif latent.size * values > _MOST_JACOBIAN_VALUES:
        decoder = "it is too large to invert, so its error counts as bias"
    else:
        outside, inside = _split_at_nearest_decoding(operator, training, codes)
        # White noise fills all directions evenly, those of the decoder too.
        share_inside = min(latent.size / values, 1)
        decoder = _root(outside**2 - (1 - share_inside) * training_noise**2)
        misfit_square = inside**2 - share_inside * training_noise**2

    bias_square = np.maximum(misfit_square - _or_zero(encoder) ** 2, 0)
    # Training went on to fit its data better, and only the lack of samples stopped it earlier.
    given_up = np.minimum(
        (1 - _later_gain(metadata.history) ** 2) * training.ratios**2, bias_square
    )
    learnt_noise_square = np.maximum(_or_zero(noise) ** 2 - training_noise**2, 0)
    return {
        "encoder": encoder,
        "decoder": decoder,
        "approximator": _root(bias_square - given_up),
        "samples": np.sqrt(
            _root(_gap_square(training, unseen) - learnt_noise_square) ** 2 + given_up
        ),
        "noise": noise,
    }


def _root(squares: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _or_zero(measurement: Measurement) -> Floats:
    return np.zeros(()) if isinstance(measurement, str) else measurement


def _later_gain(history: Sequence[Epoch]) -> float:
    """The last epoch's loss, as a share of the saved epoch's."""
    scored = [epoch for epoch in history if epoch.validation_error is not None and epoch.loss > 0]
    if not scored:
        return 1.0
    saved = min(scored, key=lambda epoch: epoch.validation_error or 0)
    return min(scored[-1].loss / saved.loss, 1.0)


def _gap_square(training: Residuals, unseen: Residuals) -> Floats:
    """unseen² − training², where the two differ by more than two draws of training pairs would."""
    scatter = np.std(training.norms - training.ratios * training.variations, axis=0)
    scatter = training.as_ratios(np.broadcast_to(scatter, training.norms.shape))
    standard_error = scatter * np.sqrt(1 / len(unseen.pairs) + 1 / len(training.pairs))
    is_real = unseen.ratios - training.ratios > 2 * standard_error
    return np.where(is_real, unseen.ratios**2 - training.ratios**2, 0)


def _noise(residuals: Residuals, declared: float) -> Measurement:
    """The white noise that is in both the outputs and the residuals."""
    ratios = []
    for functions in (residuals.pairs.outputs, residuals.functions):
        by_field = [
            white_noise(_channels(functions, field.channels))
            for field in residuals.space.quantities
        ]
        norms = [each for each in by_field if each is not None]
        if norms:
            ratios.append(residuals.as_ratios(np.stack(norms, axis=1)))
    if ratios:
        # Each also holds some fine detail, so the smaller is nearer the truth.
        return np.asarray(np.min(ratios, axis=0))
    if declared:
        # The outputs' mean square already holds the noise's.
        level = declared / np.hypot(1, declared) * np.sqrt(np.mean(residuals.sizes**2, axis=0))
        return residuals.as_ratios(np.broadcast_to(level, residuals.sizes.shape))
    return "noise shows only on a grid of 12 or more points, so any counts as bias or variance"


def _channels(functions: Functions, channels: Sequence[int]) -> Functions:
    return functions.with_values(functions.values[:, list(channels)])


def _split_at_nearest_decoding(
    operator: Operator, training: Residuals, codes: Codes | None
) -> tuple[Floats, Floats]:
    """The distances to the nearest function that the decoder can make: from the truth, and from
    the prediction.

    They are of training pairs, since a basis that misses only unseen ones lacks samples, not terms.
    """
    few = training.first(_DECODED_SAMPLES)
    known = None if codes is None else codes.training[:_DECODED_SAMPLES]
    outside = nearest_decodings(operator, few.pairs, known) - few.pairs.outputs.values
    inside = few.functions.values - outside
    # The few pairs give each distance's share of the error, and all of them give the error.
    scale = training.ratios / np.where(few.ratios > 0, few.ratios, np.inf)
    return scale * few.with_values(outside).ratios, scale * few.with_values(inside).ratios


def _encoder_loss(
    operator: Operator, training: Residuals, unseen: Residuals, codes: Codes | None
) -> Measurement:
    if codes is None:
        return "it gives a whole field, so it has no size to run out of"
    if codes.training.shape[1] >= operator.sampling.count:
        return "it has more numbers than there are samples, so its loss counts as variance"
    # Training pairs may have been learnt by heart, so they only make up the numbers.
    sets, sampling = (unseen, training), operator.sampling

    def joined(arrays: Sequence[Floats]) -> Floats:
        return np.concatenate(arrays)[:_REGRESSED_SAMPLES]

    inputs = joined([each.pairs.inputs.on(sampling.input, fill=True).values for each in sets])
    residuals = joined([each.functions.on(sampling.output, fill=True).values for each in sets])
    shares = shares_lost_in_encoding(
        standardised_rows(Functions(inputs, sampling.input)),
        joined([codes.unseen, codes.training]).astype(float),
        [
            as_rows(_channels(Functions(residuals, sampling.output), field.channels))
            for field in operator.output.quantities
        ],
    )
    ratios = joined([np.broadcast_to(each.ratios, each.norms.shape) for each in sets]).mean(axis=0)
    return np.asarray(ratios * np.sqrt(shares))
