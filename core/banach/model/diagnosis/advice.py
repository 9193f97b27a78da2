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
from banach.model.model import Model
from banach.spec.loading import load_spec


@final
@dataclass(frozen=True)
class Advice:
    reason: str
    #: For `--set`, unless no setting can help.
    override: str | None


def advise(cause: Cause, model: Model, splits: Splits, *, is_small: bool) -> Advice:
    """The first idea that gives a valid, different spec."""
    spec = model.spec
    settings = spec.model_dump(mode="json")
    for advice in _ideas(cause, model, splits, is_small):
        with suppress(SpecError):
            changed = load_spec(settings, [advice.override or ""], registry=spec.registry)
            if changed.model_dump(mode="json") != settings:
                return advice
    lacks_data = cause in ("samples", "noise")
    return Advice("Only more data can help." if lacks_data else f"Try another {cause}.", None)


def _ideas(cause: Cause, model: Model, splits: Splits, is_small: bool) -> Iterator[Advice]:
    spec, training = model.spec, model.spec.training

    def enlarged(role: str, reason: str) -> list[Advice]:
        site = sites(spec, model.operator.sampling)[role]
        return [Advice(reason, override) for override in getattr(spec, role).enlargements(site)]

    if cause == "decoder" and model.operator.approximator.reference():
        yield from enlarged("encoder", "The decoder needs more points to reconstruct from.")
    if cause == "encoder":
        yield from enlarged(cause, "The encoder drops detail that the output depends on.")
    elif cause == "decoder":
        yield from enlarged(cause, "As it stands, the decoder cannot draw the outputs.")
    elif cause == "approximator" and (is_small or not spec.approximator.trainable):
        yield from enlarged(cause, "The approximator is too small to fit its training data.")
    if cause == "approximator" and spec.approximator.trainable:
        reason = "The network has not yet fitted its training data."
        if training.minutes and model.metadata.training_seconds >= 59 * training.minutes:
            yield Advice(reason, f"training.minutes={3 * training.minutes:g}")
        history = model.metadata.history
        epochs = max((e.epoch for e in history if e.phase == history[0].phase), default=1)
        yield Advice(reason, f"training.epochs={3 * epochs}")
    if cause in ("samples", "noise"):
        reason = {
            "samples": "The model fits its training data far better than new data.",
            "noise": "No model can predict the noise, but more samples average it out.",
        }[cause]
        yield Advice(reason, "training.samples=null")
        if isinstance(spec.data, GeneratedSource) and not spec.data.stored_input():
            yield Advice(reason, f"data.samples={4 * spec.data.samples}")
        if spec.approximator.trainable:
            decay = max(3 * getattr(training.optimizer, "weight_decay", 0), 0.1)
            short = f"{reason} Short of more data, regularise."
            yield Advice(short, f"training.optimizer.weight_decay={decay:g}")
        if len(splits.calibration):
            yield Advice(f"{reason} Short of more data, hold none back.", "training.calibration=0")
