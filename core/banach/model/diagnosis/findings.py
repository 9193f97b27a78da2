"""Diagnoses a model: measures the parts of its error, and picks the advice."""

from dataclasses import replace

import numpy as np

from banach.data.functions import Functions
from banach.data.noise import with_noise
from banach.data.pairs import Pairs
from banach.data.splits import Splits
from banach.errors import BanachError, RefusalError
from banach.geometry.grids import Floats, Grid
from banach.model.building import mapped
from banach.model.complexity import complexity
from banach.model.datasets import calibration_pairs, splits_of
from banach.model.diagnosis.advice import Advice, advise
from banach.model.diagnosis.budget import (
    NAMES,
    Cause,
    Codes,
    Measurement,
    measure_declared_parts,
    measure_usual_parts,
)
from banach.model.diagnosis.geometry import Spectrum, intrinsic_dimension, standardised_rows
from banach.model.diagnosis.residuals import Residuals
from banach.model.diagnosis.results import BudgetPart, Diagnosis
from banach.model.metadata import Metadata
from banach.model.test_data import unseen_test_pairs, was_seen
from banach.operator.operator import Operator
from banach.runtime.devices import running_on
from banach.spaces.types import Vector

_MOST_SAMPLES, _MOST_VALUES = 1000, 2**25
_LEAST_HELD_OUT = 9
_EPSILON = float(np.finfo(np.float32).eps)
#: Data are seldom known to more than single precision, and a fit loses a digit or so of that.
_ROUNDING = 32 * _EPSILON
_ONLY_ROUNDING = "Nothing is wrong: the error is at the level of rounding."
_ONLY_TEST_PAIRS = "No setting is suggested, since that would tune the model to its test pairs."


def diagnose_operator(
    operator: Operator, metadata: Metadata, *, test: Residuals | None = None
) -> Diagnosis:
    """Split a model's error by cause. It needs the data that the model was trained on.

    Args:
        operator: The model's operator.
        metadata: Its metadata.
        test: Its residuals on the test pairs, if they are already known. They are used only if too
            few other pairs were held out.
    """
    spec = metadata.spec
    with spec.locating(), running_on(spec.hardware):
        splits = splits_of(metadata)
        if not len(splits.training):
            raise BanachError(
                "the model had no solved pair, so its error on the training inputs is not known",
                hint="`banach evaluate` and `banach report` give its residual; if that is high, "
                "train for longer, and if only the error is, raise `data.resolution`",
            )
        kind, held_out = _held_out(operator, metadata, splits, test)
        trained_on = splits.training.sample(_MOST_SAMPLES, _MOST_VALUES)
        if operator.step is not None and operator.step.increment:
            # The stages give increments, so it is on those that their errors are split.
            trained_on, held_out = map(operator.step.as_learnt, (trained_on, held_out))
            operator, test = replace(operator, step=None), None
            metadata = replace(metadata, mean_output=trained_on.outputs.mean())
        try:
            training = Residuals.of(operator, trained_on, metadata.mean_output)
            if kind == "test" and test is not None:
                added_noise = held_out.outputs.values - test.pairs.outputs.values
                unseen = replace(test, pairs=held_out).with_values(
                    test.functions.values - added_noise
                )
            else:
                unseen = Residuals.of(operator, held_out, metadata.mean_output)
        except RefusalError as refusal:
            raise _blamed(refusal, operator, metadata, splits, [trained_on, held_out]) from None
        if not np.isfinite(training.ratios + unseen.ratios).all():
            raise BanachError("the model's predictions are not finite", hint="train it again")
        found = _diagnosis(operator, metadata, splits, training, unseen, kind)
    if spec.step is not None and spec.step.increment:
        return replace(found, measured_on=f"the increments of {found.measured_on}")
    return found


def _diagnosis(
    operator: Operator,
    metadata: Metadata,
    splits: Splits,
    training: Residuals,
    unseen: Residuals,
    kind: str,
) -> Diagnosis:
    codes = None
    if isinstance(metadata.spec.types[1], Vector):
        codes = Codes(*(_encoded(operator, each.pairs.inputs) for each in (training, unseen)))
    declared = operator.approximator.error_parts()
    measured: list[tuple[Cause, str, Measurement]]
    if declared:
        sizes = zip(declared, measure_declared_parts(operator, declared, unseen), strict=True)
        measured = [(part.cause, part.name, size) for part, size in sizes]
    else:
        usual = measure_usual_parts(operator, metadata, training, unseen, codes)
        measured = [(cause, NAMES[cause], size) for cause, size in usual.items()]
    parts = [_budget_part(*each, unseen) for each in measured]

    inputs = standardised_rows(training.pairs.inputs)
    spectra = {
        "inputs": Spectrum.of(inputs),
        "outputs": Spectrum.of(standardised_rows(training.pairs.outputs)),
    }
    # An encoder that gives a field or particles keeps the input whole.
    dimension = intrinsic_dimension(inputs if codes is None else codes.training.astype(float))
    size = complexity(metadata.spec, operator)

    bottleneck, advice = None, Advice(_ONLY_ROUNDING, None)
    if not _is_rounding(unseen, operator):
        largest = int(np.argmax([part.ratio_to_mean or 0 for part in parts]))
        bottleneck = parts[largest].cause
        advice = advise(
            bottleneck,
            operator,
            metadata,
            splits,
            is_small=size.size < len(splits.training) * spectra["outputs"].components,
            part=declared[largest] if declared else None,
        )
        if kind == "test":
            advice = Advice(f"{advice.reason} {_ONLY_TEST_PAIRS}", None)
    return Diagnosis(
        bottleneck=bottleneck,
        reason=advice.reason,
        next_step=advice.override,
        error=float(unseen.relative_errors.mean()),
        ratio_to_mean=unseen.combined_ratio(unseen.ratios),
        training_error=float(training.relative_errors.mean()),
        measured_on=f"{len(unseen.pairs)} {kind} pairs",
        parts=parts,
        unexplained=_unexplained([size for _, _, size in measured], unseen),
        intrinsic_dimension=dimension,
        sample_rate=None if dimension is None else 2 / (2 + dimension),
        spectra=spectra,
        complexity=size,
    )


def _encoded(operator: Operator, inputs: Functions) -> Floats:
    trained = operator.sampling.input
    if any(isinstance(mesh, Grid) and mesh.stretched for mesh in (trained, inputs.mesh)):
        inputs = inputs.on(trained)  # as the operator does before it encodes
    return np.asarray(mapped(operator.encoder, inputs))


def _budget_part(cause: Cause, name: str, size: Measurement, unseen: Residuals) -> BudgetPart:
    if isinstance(size, str):
        return BudgetPart(cause, name, None, None, note=size)
    return BudgetPart(
        cause, name, unseen.combined_relative_error(size), unseen.combined_ratio(size)
    )


def _unexplained(sizes: list[Measurement], unseen: Residuals) -> float:
    """1 − Σ part² / error², with the squares summed over the fields."""
    total = float(np.sum(unseen.ratios**2))
    explained = sum(float(np.sum(size**2)) for size in sizes if not isinstance(size, str))
    return 1 - explained / total if total else 0.0


def _is_rounding(unseen: Residuals, operator: Operator) -> bool:
    floors = np.full_like(unseen.ratios, _ROUNDING)
    if np.float32 in (np.dtype(operator.hardware.dtype), unseen.pairs.outputs.values.dtype):
        # Single precision also rounds a field's offset, however little the field varies.
        floors = floors + _EPSILON * unseen.as_ratios(unseen.sizes)
    return bool(np.all(unseen.ratios <= floors))


def _blamed(
    refusal: RefusalError, operator: Operator, metadata: Metadata, splits: Splits, sets: list[Pairs]
) -> BanachError:
    """A model that refuses its own data has no budget, but the exact map may clear the rest."""
    exact_maps = [
        part.against
        for part in operator.approximator.error_parts()
        if part.cause == "approximator" and part.against is not None
    ]
    if not exact_maps:
        return refusal
    for pairs in sets:
        Residuals.of(replace(operator, approximator=exact_maps[0]), pairs, metadata.mean_output)
    override = advise("approximator", operator, metadata, splits, is_small=True).override
    return BanachError(
        f"the approximator is the bottleneck, and fails where the exact map does not: "
        f"{refusal.message}",
        hint=f"train with --set {override}" if override else "try another approximator",
    )


def _held_out(
    operator: Operator, metadata: Metadata, splits: Splits, test: Residuals | None
) -> tuple[str, Pairs]:
    """Which pairs to measure on, and those pairs in memory."""
    spec = metadata.spec
    calibration, validation = calibration_pairs(spec, splits), splits.validation
    if spec.training.parent is not None:
        # A fine-tuned model's parent may have been trained on some of them.
        validation = validation[np.isin(validation.fingerprints, metadata.seen.own.fingerprints)]
        if len(calibration):
            calibration = calibration[~was_seen(operator, metadata, calibration)]
    for kind, pairs in (("calibration", calibration), ("validation", validation)):
        if len(pairs) >= _LEAST_HELD_OUT:
            return kind, pairs.sample(_MOST_SAMPLES, _MOST_VALUES)
    if test is None:
        pairs = unseen_test_pairs(operator, metadata).sample(_MOST_SAMPLES, _MOST_VALUES)
    else:
        pairs = test.pairs
    return "test", with_noise(pairs, spec.data.output_noise)
