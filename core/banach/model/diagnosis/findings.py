"""Gathers a saved model's diagnosis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import final

from banach.components.registry import Registry
from banach.data.noise import with_noise
from banach.data.pairs import Pairs
from banach.data.splits import Splits
from banach.errors import BanachError, RefusalError
from banach.model.building import mapped
from banach.model.complexity import Complexity, complexity
from banach.model.datasets import calibration_pairs, splits_of
from banach.model.diagnosis.advice import Advice, advise
from banach.model.diagnosis.budget import Cause, Fit, Part, learning_budget, reference_budget
from banach.model.diagnosis.geometry import Spectrum, as_rows, intrinsic_dimension
from banach.model.model import Model, load
from banach.model.saving import Folder
from banach.model.test_data import unseen_test_pairs
from banach.runtime.devices import running_on
from banach.spaces.types import Vector

_MOST_SAMPLES, _MOST_VALUES = 1000, 2**25
_LEAST_HELD_OUT = 9
_ONLY_TEST_PAIRS = "No setting is suggested, since that would tune the model to its test pairs."


@final
@dataclass(frozen=True)
class Diagnosis:
    #: The cause of the largest part.
    bottleneck: Cause
    reason: str
    #: An override to train with, as `--set` takes it, unless no setting can help.
    next_step: str | None
    #: The mean relative L² error on the unseen pairs, with any noise that their outputs have.
    error: float
    training_error: float
    #: Which pairs those are: test pairs only if too few others were held out.
    measured_on: str
    parts: list[Part]
    #: Of the encoded inputs, if there are enough of them.
    intrinsic_dimension: float | None
    #: The theory bounds the squared error by a multiple of n^−sample_rate. It predicts nothing.
    sample_rate: float | None
    spectra: dict[str, Spectrum]
    complexity: Complexity

    def facts(self) -> list[tuple[str, str]]:
        """All but the budget, in words."""
        facts = [("intrinsic dimension d₀", "unknown: it takes 48 different samples in memory")]
        if self.intrinsic_dimension and self.sample_rate:
            facts = [
                ("intrinsic dimension d₀", f"{self.intrinsic_dimension:.1f}"),
                (
                    "the theory's sample rate",
                    f"squared error ≲ n^−{self.sample_rate:.2f}: a worst-case bound, with unknown "
                    "constants; `banach study` measures the real rate",
                ),
            ]
        for side, spectrum in self.spectra.items():
            falls = f"; singular values fall like j^−{spectrum.decay:.1f}" if spectrum.decay else ""
            facts.append(
                (f"PCA of the {side}", f"{spectrum.components} components leave 1%{falls}")
            )
        return facts + [(name, f"{count:,}") for name, count in self.complexity.rows()]


def diagnose(
    folder: Folder, overrides: Iterable[str] = (), *, registry: Registry | None = None
) -> Diagnosis:
    """Split a saved model's error by cause. It needs the data that the model was trained on."""
    return diagnosis_of(load(folder, overrides, registry=registry), Path(folder))


def diagnosis_of(model: Model, folder: Path) -> Diagnosis:
    spec, operator = model.spec, model.operator
    with spec.locating(), running_on(spec.hardware):
        splits = splits_of(model.metadata)
        held_out, kind = _held_out(model, splits)
        samples = [
            pairs.sample(_MOST_SAMPLES, _MOST_VALUES) for pairs in (splits.training, held_out)
        ]
        try:
            training, unseen = (Fit.of(operator, pairs) for pairs in samples)
        except RefusalError as refusal:
            raise _blamed(refusal, model, splits, samples) from None
        if not math.isfinite(training.error + unseen.error):
            raise BanachError("the model's predictions are not finite", hint="train it again")
        if reference := operator.approximator.reference():
            parts = reference_budget(operator, reference, unseen)
        else:
            parts = learning_budget(model, training, unseen, model.metadata.history)
        inputs, outputs = as_rows(training.pairs.inputs), as_rows(training.pairs.outputs)
        spectra = {"inputs": Spectrum.of(inputs), "outputs": Spectrum.of(outputs)}
        # An encoder that gives a field or particles keeps the input whole.
        is_reduced = isinstance(spec.types[1], Vector)
        codes = mapped(operator.encoder, training.pairs.inputs) if is_reduced else inputs
        dimension, size = intrinsic_dimension(codes.astype(float)), complexity(spec, operator)
        cause = max(parts, key=lambda part: part.error or 0).cause
        is_small = size.size < len(splits.training) * spectra["outputs"].components
        advice = advise(cause, model, splits, is_small=is_small)
    if kind == "test":
        advice = Advice(f"{advice.reason} {_ONLY_TEST_PAIRS}", None)
    return Diagnosis(
        bottleneck=cause,
        reason=advice.reason,
        next_step=advice.override,
        error=unseen.error,
        training_error=training.error,
        measured_on=f"{len(unseen.pairs)} {kind} pairs",
        parts=parts,
        intrinsic_dimension=dimension,
        sample_rate=dimension and 2 / (2 + dimension),
        spectra=spectra,
        complexity=size,
    )


def _blamed(
    refusal: RefusalError, model: Model, splits: Splits, samples: list[Pairs]
) -> BanachError:
    """A model that refuses its own data has no budget, but the exact map may clear the rest."""
    if not (reference := model.operator.approximator.reference()):
        return refusal
    for pairs in samples:
        Fit.of(replace(model.operator, approximator=reference), pairs)
    override = advise("approximator", model, splits, is_small=True).override
    return BanachError(
        f"the approximator is the bottleneck, and fails where the exact map does not: "
        f"{refusal.message}",
        hint=f"train with --set {override}" if override else "try another approximator",
    )


def _held_out(model: Model, splits: Splits) -> tuple[Pairs, str]:
    options = {
        "calibration": calibration_pairs(model.spec, splits),
        "validation": splits.validation,
    }
    for kind, pairs in options.items():
        if len(pairs) >= _LEAST_HELD_OUT:
            return pairs, kind
    return with_noise(unseen_test_pairs(model)[0], model.spec.data.output_noise), "test"
