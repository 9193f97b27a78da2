"""One setting to change, for each cause of error."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import final

from banach.data.splits import Splits
from banach.errors import SpecError
from banach.io.generated import GeneratedSource
from banach.model.building import sites
from banach.model.diagnosis.budget import Cause
from banach.model.metadata import Metadata
from banach.nn.modules import ErrorPart
from banach.operator.operator import Operator
from banach.spec.loading import load_spec
from banach.spec.model import Spec

_REASONS: dict[Cause, str] = {
    "encoder": "The encoder drops detail that the output depends on.",
    "decoder": "As it stands, the decoder cannot draw the outputs.",
    "approximator": "The approximator is too small to fit its training data.",
    "samples": "The model fits its training data far better than new data.",
    "noise": "No model can predict the noise, but more samples average it out.",
}


@final
@dataclass(frozen=True)
class Advice:
    """What to try next.

    Attributes:
        reason: Why, as a sentence.
        override: What to give to `--set`, unless no setting can help.
    """

    reason: str
    override: str | None


def advise(
    cause: Cause,
    operator: Operator,
    metadata: Metadata,
    splits: Splits,
    *,
    is_small: bool,
    part: ErrorPart | None = None,
) -> Advice:
    """The first idea that gives a valid spec other than the model's.

    Args:
        cause: The cause of the largest part of the error.
        operator: The model's operator.
        metadata: Its metadata.
        splits: The data that it was trained on.
        is_small: Whether it has too few weights to learn its training data by heart.
        part: That largest part, if the approximator declared it.
    """
    spec = metadata.spec
    ideas: list[Advice] = []
    if part is not None and (part.enlarge or part.reason):
        ideas += _enlarged(part.enlarge or cause, part.reason or _REASONS[cause], operator, spec)
    if cause in ("samples", "noise"):
        ideas += _more_data(_REASONS[cause], spec, splits)
    elif cause != "approximator" or is_small or not spec.approximator.trainable:
        ideas += _enlarged(cause, _REASONS[cause], operator, spec)
    if cause == "approximator" and spec.approximator.trainable:
        ideas += _longer_training(metadata)

    settings = spec.model_dump(mode="json")
    for idea in ideas:
        with suppress(SpecError):
            changed = load_spec(settings, [idea.override or ""], registry=spec.registry)
            if changed.model_dump(mode="json") != settings:
                return idea
    if cause in ("samples", "noise"):
        return Advice("Only more data can help.", None)
    return Advice(f"Try another {cause}.", None)


def _enlarged(role: str, reason: str, operator: Operator, spec: Spec) -> list[Advice]:
    site = sites(spec, operator.sampling)[role]
    return [Advice(reason, override) for override in getattr(spec, role).enlargements(site)]


def _longer_training(metadata: Metadata) -> Iterator[Advice]:
    reason = "The network has not yet fitted its training data."
    minutes, history = metadata.spec.training.minutes, metadata.history
    if minutes and metadata.training_seconds >= 59 * minutes:
        yield Advice(reason, f"training.minutes={3 * minutes:g}")
    epochs = max((epoch.epoch for epoch in history if epoch.phase == history[0].phase), default=1)
    yield Advice(reason, f"training.epochs={3 * epochs}")


def _more_data(reason: str, spec: Spec, splits: Splits) -> Iterator[Advice]:
    yield Advice(reason, "training.samples=null")
    if isinstance(spec.data, GeneratedSource) and not spec.data.stored_input():
        yield Advice(reason, f"data.samples={4 * spec.data.samples}")
    if spec.approximator.trainable:
        decay = max(3 * getattr(spec.training.optimizer, "weight_decay", 0), 0.1)
        yield Advice(
            f"{reason} Short of more data, regularise.",
            f"training.optimizer.weight_decay={decay:g}",
        )
    if len(splits.calibration):
        yield Advice(f"{reason} Short of more data, hold none back.", "training.calibration=0")
