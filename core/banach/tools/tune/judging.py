"""Trains one trial's spec, and measures its error on pairs that it did not see."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, final

import numpy as np

from banach.components.observers import Callback, Epoch
from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.geometry.sampled import Sampling
from banach.model.building import sampling_of
from banach.model.datasets import split, training_pairs
from banach.model.manifest import digest
from banach.model.physics import with_estimates
from banach.model.scoring import errors_on
from banach.runtime.devices import running_on
from banach.spec.model import Spec
from banach.tools.folds import LEAST_PAIRS, ROLLOUT_STEPS, Fold, folds_of, rollout_ratio
from banach.training.preparation import with_defaults
from banach.training.run import train

#: Takes the percentage of a run that is done, and its validation error. It may raise to stop it.
Watch = Callable[[int, float], None]

_MOST_PAIRS = 20_000
#: The percentages of a run at which it is compared with the others.
_CHECKPOINTS = (30, 60)


@final
@dataclass(frozen=True)
class Judge:
    """The data of a search. They hold no test pair, and none that calibrates the intervals.

    Attributes:
        pairs: What trials train and are judged on. With too few, an equation's residual judges.
        sampling: Their shape.
        count: The number of training samples, solved or not.
        fingerprint: It changes whenever the data do.
        is_quick: Whether every method is a closed form, which can afford several folds.
    """

    pairs: Pairs
    sampling: Sampling
    count: int
    fingerprint: str
    is_quick: bool = False

    @classmethod
    def of(cls, spec: Spec) -> Self:
        """Read the spec's training data."""
        spec = spec.with_training(validation=0, fit_share=0)
        with spec.locating(), running_on(spec.hardware):
            splits = with_estimates(spec, split(spec, training_pairs(spec)))
        if len(splits.training) < LEAST_PAIRS and spec.derivatives is None:
            raise BanachError(
                f"expected at least {LEAST_PAIRS} training pairs, found {len(splits.training)}",
                hint="trials are compared on pairs that are held out of their training",
            )
        fingerprint = digest(np.sort(splits.seen).tobytes())
        return cls(splits.training, sampling_of(splits.examples), splits.count, fingerprint)

    @property
    def measure(self) -> str:
        """What `error` gives, in words."""
        if len(self.pairs) < LEAST_PAIRS:
            return "residual on held-out inputs"
        if self.pairs.steps is not None:
            rollouts = f"rollouts of up to {ROLLOUT_STEPS} steps"
            return f"error of {rollouts}, as a share of a trivial forecast's"
        return "relative L2 error on held-out training pairs"

    def error(
        self, spec: Spec, minutes: float, *, draw: int = 0, watch: Watch | None = None
    ) -> float:
        """Train for as long as the spec says, but for at most `minutes`, and give the error.

        Each `draw` holds out other pairs. Raises a `BanachError` if training fails.
        """
        spec = with_defaults(spec, self.sampling, self.count)
        minutes = min(minutes, spec.training.minutes or math.inf)
        spec = spec.with_training(minutes=minutes, calibration=0, samples=None, observers=())
        observers = [_Reporter(watch)] if watch else []
        if len(self.pairs) < LEAST_PAIRS:
            history = train(spec, observers=observers, quiet=True).metadata.history
            found = (each.validation_error for each in history)
            error = min((each for each in found if each is not None), default=math.nan)
        else:
            # All methods must meet the same pairs, and a network can afford only one fold.
            folds = folds_of(self.pairs, _MOST_PAIRS, draw=draw)[: None if self.is_quick else 1]
            error = float(np.mean([_error_on(spec, fold, observers) for fold in folds]))
        if not math.isfinite(error):
            raise BanachError("it has no finite validation error")
        return error


def _error_on(spec: Spec, fold: Fold, observers: Sequence[Callback]) -> float:
    model = train(spec, data=fold.kept, observers=observers, quiet=True)
    if fold.held.steps is not None:
        return rollout_ratio(model, fold.held)
    with running_on(model.spec.hardware):
        return float(errors_on(model.operator, fold.held).mean())


@final
class _Reporter(Callback):
    """Passes on the least validation error so far, as a run passes each checkpoint."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._ahead = list(_CHECKPOINTS)
        self._least = math.inf

    def on_epoch(self, epoch: Epoch) -> None:
        if epoch.validation_error is not None:
            self._least = min(self._least, epoch.validation_error)

    def on_progress(self, phase: str, done: float, loss: float) -> None:
        # Once it has finished, there is nothing left to save.
        while self._ahead and self._ahead[0] <= 100 * done < 90:
            percent = self._ahead.pop(0)
            if math.isfinite(self._least):
                self._watch(percent, self._least)
