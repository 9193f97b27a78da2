"""Gathers a saved model's diagnosis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import final

import numpy as np

from banach.components.registry import Registry
from banach.data.generated import GeneratedSource
from banach.data.pairs import Pairs
from banach.diagnosis.advice import advise
from banach.diagnosis.budget import Cause, Fit, Part, learning_budget, reference_budget
from banach.diagnosis.geometry import Spectrum, as_rows, intrinsic_dimension
from banach.errors import BanachError, RefusalError
from banach.models.building import mapped
from banach.models.complexity import Complexity, complexity
from banach.models.evaluation import unseen_test_pairs
from banach.models.hardware import running_on
from banach.models.saving import Folder, Model, load_model
from banach.spaces.types import Vector
from banach.training.checkpoints import read_history
from banach.training.phases import Lesson
from banach.training.preparation import calibration_pairs, split, training_pairs

_MOST_SAMPLES, _MOST_VALUES = 1000, 2**24
_LEAST_HELD_OUT = 9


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
        facts = [("intrinsic dimension d₀", "too few different samples to tell")]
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
    return diagnosis_of(load_model(folder, overrides, registry=registry), Path(folder))


def diagnosis_of(model: Model, folder: Path) -> Diagnosis:
    spec, operator = model.spec, model.operator
    with spec.locating(), running_on(spec.hardware):
        lesson = _lesson(model)
        held_out, kind = _held_out(model, lesson)
        try:
            training, unseen = (Fit.of(operator, _some(p)) for p in (lesson.training, held_out))
        except RefusalError as refusal:
            raise _blamed(refusal, model, lesson) from None
        if not math.isfinite(training.error + unseen.error):
            raise BanachError("the model's predictions are not finite", hint="train it again")
        if reference := operator.approximator.reference():
            parts = reference_budget(operator, reference, unseen)
        else:
            parts = learning_budget(model, training, unseen, read_history(folder))
        inputs, outputs = as_rows(training.pairs.inputs), as_rows(training.pairs.outputs)
        spectra = {"inputs": Spectrum.of(inputs), "outputs": Spectrum.of(outputs)}
        # An encoder that gives a field or particles keeps the input whole.
        is_reduced = isinstance(spec.types[1], Vector)
        codes = mapped(operator.encoder, training.pairs.inputs) if is_reduced else inputs
        dimension, size = intrinsic_dimension(codes.astype(float)), complexity(spec, operator)
        cause = max(parts, key=lambda part: part.error or 0).cause
        is_small = size.size < len(lesson.training) * spectra["outputs"].components
        advice = advise(cause, model, lesson, is_small=is_small)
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


def _blamed(refusal: RefusalError, model: Model, lesson: Lesson) -> BanachError:
    """A model that refuses its own data has no budget, but the exact map may clear the rest."""
    if not (reference := model.operator.approximator.reference()):
        return refusal
    Fit.of(replace(model.operator, approximator=reference), _some(lesson.training))
    override = advise("approximator", model, lesson, is_small=True).override
    return BanachError(
        "the bottleneck is the approximator: the decoder refuses its output, but not the exact one",
        hint=f"train with --set {override}" if override else "try another approximator",
    )


def _lesson(model: Model) -> Lesson:
    lesson = split(model.spec, training_pairs(model.spec))
    # Generated data may differ in their last bits from one machine to another.
    is_same = isinstance(model.spec.data, GeneratedSource) and len(lesson.seen) == len(model.seen)
    if not (is_same or np.array_equal(lesson.seen, model.seen)):
        raise BanachError(
            "these are not the data that the model was trained on",
            hint="use --set to point `data` at the original files, or train again",
            key=("data",),
        )
    return lesson


def _held_out(model: Model, lesson: Lesson) -> tuple[Pairs, str]:
    """Advice that came from the test pairs would tune the model to them."""
    options = {"calibration": calibration_pairs(lesson), "validation": lesson.validation}
    for kind, pairs in options.items():
        if len(pairs) >= _LEAST_HELD_OUT:
            return pairs, kind
    return unseen_test_pairs(model)[0], "test"


def _some(pairs: Pairs) -> Pairs:
    """As many as memory allows, at random."""
    values = sum(math.prod(side.values.shape[1:]) for side in (pairs.inputs, pairs.outputs))
    count = min(_MOST_SAMPLES, max(_MOST_VALUES // values, _LEAST_HELD_OUT))
    return pairs[np.random.default_rng(0).permutation(len(pairs))[:count]].loaded()
