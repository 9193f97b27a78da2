"""What an objective is given, and what it hands to the trainer."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, final

import numpy as np
import optax
from jaxtyping import Array, Float
from numpy.typing import NDArray

from banach.components.stages import STAGES
from banach.data.pairs import Pairs
from banach.model.scoring import errors_on
from banach.operator.operator import Operator
from banach.spec.model import Spec
from banach.training.schedule import keep_average, scale_by_progress


@final
@dataclass(frozen=True)
class Phase:
    """One stretch of gradient descent."""

    name: str
    epochs: int
    steps_per_epoch: int
    #: A step's samples, as a tree of arrays with a leading sample axis. It depends only on the
    #: step's number, which is what makes a resumed run equal an unbroken one.
    batch: Callable[[int], Any]
    #: The loss of one sample.
    loss: Callable[[Operator, Any], Float[Array, ""]]
    #: Its `update` is also given `progress`, from 0 to 1.
    optimizer: optax.GradientTransformation
    #: The error on held-out samples, by which the best epoch is chosen.
    validate: Callable[[Operator], float] | None = None
    stages: tuple[str, ...] = STAGES
    #: Whether the optimiser searches along a line, and so needs `value`, `grad` and `value_fn`.
    line_search: bool = False
    #: Cheaper batches, which stand in for `batch` until the phase's progress reaches `early_share`.
    early_batch: Callable[[int], Any] | None = None
    early_share: float = 0.0

    def batch_at(self, step: int, progress: float) -> Any:
        if self.early_batch and progress < self.early_share:
            return self.early_batch(step)
        return self.batch(step)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch


@final
@dataclass(frozen=True)
class Lesson:
    """A spec and its data, less the test set."""

    spec: Spec
    training: Pairs
    validation: Pairs
    #: For prediction intervals alone. An objective must leave them unseen.
    calibration: Pairs
    #: With `training.fit_share`, the pairs that fit the encoder and decoder, and nothing else.
    fitting: Pairs | None = None

    @property
    def seen(self) -> NDArray[np.uint64]:
        """The fingerprints of the pairs that fit, train or choose the weights."""
        used = (self.training, self.validation, self.fitting)
        return np.concatenate([pairs.fingerprints for pairs in used if pairs is not None])

    def epochs(self, steps_per_epoch: int) -> int:
        """The spec's number of epochs, or else the approximator's."""
        recipe = self.spec.approximator.recipe
        default = max(recipe.epochs, math.ceil(recipe.steps / steps_per_epoch))
        return self.spec.training.epochs or default

    def optimizer(self) -> optax.GradientTransformation:
        """The spec's optimiser, with its schedule and any averaging over the phase."""
        training = self.spec.training
        return optax.chain(
            training.optimizer.build(training.learning_rate),
            scale_by_progress(training.schedule),
            *[keep_average(training.averaging)] * (training.averaging > 0),
        )

    def validation_error(self, operator: Operator) -> float:
        return float(errors_on(operator, self.validation).mean())
