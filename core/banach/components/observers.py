"""The role of whatever watches a run: logs, displays and early stopping."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, final

from pydantic import BaseModel, ConfigDict

from banach.components.base import Component


@final
class Epoch(BaseModel):
    """What one epoch achieved. It is a row of a model's history.

    Attributes:
        phase: The name of its phase.
        epoch: Its number within the phase, from 1.
        loss: The mean loss of its steps.
        validation_error: The error on held-out samples at its end, if there are any.
        seconds: The run's training time so far.
        terms: If the loss has several terms, the mean of each. They sum to the loss.
    """

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants", defer_build=True)

    phase: str
    epoch: int
    loss: float
    validation_error: float | None
    seconds: float
    terms: dict[str, float] = {}


@final
@dataclass(frozen=True)
class Run:
    """A run, as it starts or resumes.

    Attributes:
        folder: Where the model will be saved, if anywhere.
        history: The epochs that it completed before it was resumed.
        validates: Whether any phase has held-out samples.
    """

    folder: Path | None
    history: tuple[Epoch, ...]
    validates: bool


class Callback:
    """Receives the events of one run, on its first process. Override those that you need."""

    def on_epoch(self, epoch: Epoch) -> bool | None:
        """Called once for each epoch, in order. Return True to end the phase at this epoch.

        Several epochs may run before they are reported. The result is still exactly that of
        stopping at this one.
        """
        return None

    def on_progress(self, phase: str, done: float, loss: float) -> None:
        """Called a few times a second, with the share of the phase done and the latest loss."""

    def close(self) -> None:
        """Called when descent ends, however it ends."""


class Observer(Component):
    """Watches training. A spec lists its observers under `training.observers`."""

    role = "observer"
    #: Whether it may end a phase. If so, a resumed run must have the same settings for it.
    stops: ClassVar[bool] = False

    @abstractmethod
    def start(self, run: Run) -> Callback:
        """The callback for one run. To resume exactly, rebuild any state from `run.history`."""
