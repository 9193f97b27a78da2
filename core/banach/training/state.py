"""All that a run must keep in order to go on exactly as it would have."""

import math
from dataclasses import dataclass
from typing import Any, Self, final

from jaxtyping import PyTree
from pydantic import BaseModel, ConfigDict

from banach.components.observers import Epoch
from banach.operator.operator import Operator


@final
class Record(BaseModel):
    """The part of a run's state that is not arrays.

    Attributes:
        phase: The index of the current phase.
        step: The steps taken in that phase.
        progress: The share of it that is done.
        first_loss: Its first step's loss, against which divergence is judged.
        epoch_terms: The sum of each term of the loss over the current epoch's steps so far.
        best_error: The least validation error of any epoch.
        seconds: The time spent on fitting and descent, without compilation.
        history: The epochs completed, in all phases.
    """

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    phase: int = 0
    step: int = 0
    progress: float = 0.0
    first_loss: float | None = None
    epoch_terms: dict[str, float] = {}
    best_error: float = math.inf
    seconds: float = 0.0
    history: tuple[Epoch, ...] = ()

    def with_(self, **changes: Any) -> Self:
        """A copy with some fields replaced."""
        return self.model_copy(update=changes)


@final
@dataclass(frozen=True)
class State:
    """A run between two steps.

    Attributes:
        record: Where it has got to.
        operator: With the current weights.
        best: With the weights that would be saved if the run ended now.
        optimizer: The optimiser's state. It is None between phases.
    """

    record: Record
    operator: Operator
    best: Operator
    optimizer: PyTree = None
