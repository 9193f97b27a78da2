"""What the training loop asks of an executor, and what it gets back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TypeAlias, final

import numpy as np
from jaxtyping import Array, PyTree
from numpy.typing import NDArray

from banach.geometry.grids import Floats
from banach.training.executors.plans import Plan

#: Arrays by their path in the operator.
Weights: TypeAlias = dict[str, Array]

#: The most steps in one dispatch.
MOST_STEPS = 4096


@final
@dataclass(frozen=True)
class Dispatch:
    """Consecutive steps, which are handed to an executor together.

    Attributes:
        first: The number of the first, within its phase.
        progress: The phase's progress before the first and after each, of shape (step + 1,).
        ends_epoch: Whether each is its epoch's last, of shape (step,).
        best_error: The validation error to beat.
    """

    first: int
    progress: Floats
    ends_epoch: NDArray[np.bool_]
    best_error: float

    def __len__(self) -> int:
        return len(self.ends_epoch)

    def shortened(self, count: int) -> "Dispatch":
        """Only the first `count` steps."""
        return replace(
            self, progress=self.progress[: count + 1], ends_epoch=self.ends_epoch[:count]
        )


@final
@dataclass(frozen=True)
class Outcome:
    """What a dispatch did. It ends early after a step whose loss is not finite.

    Attributes:
        weights: The weights after the last step.
        optimizer: The optimiser's state then.
        terms: Each term of the loss before each step that ran, by name, of shape (step,).
        errors: The validation error after each step that ended an epoch, of shape (step,).
        best: The weights of the epoch with the least error, if that beat `Dispatch.best_error`.
    """

    weights: Weights
    optimizer: PyTree
    terms: dict[str, Floats]
    errors: Floats
    best: Weights


class Executor(ABC):
    """Runs one phase's steps. Making one compiles all that it will run.

    However the steps are divided among dispatches, it gives exactly the same weights.

    Attributes:
        plan: How it divides each batch.
        peak_bytes: The memory that it needs on each device.
    """

    plan: Plan
    peak_bytes: int

    @abstractmethod
    def run(self, weights: Weights, optimizer: PyTree, dispatch: Dispatch) -> Outcome:
        """Take the steps, from these weights and this state of the optimiser."""
