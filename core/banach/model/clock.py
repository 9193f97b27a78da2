"""The steps in time that a model was trained on, and which frames of new data fit them."""

from dataclasses import dataclass
from typing import Any, final

import numpy as np

from banach.components.arrays import as_slice
from banach.data.frames import Frames
from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.io.cases import Indices
from banach.io.times import JITTER, Times
from banach.spec.model import Spec


@final
@dataclass(frozen=True)
class Clock:
    """How a model of trajectories steps.

    Attributes:
        history: The number of successive states that it reads.
        step: The length of a step, or its mean, if the training data had times.
        unit: The unit of that length.
        uneven: Whether a step's length is an input.
        stride: Training took one state in so many of those in its files.
    """

    history: int
    step: float | None
    unit: str
    uneven: bool
    stride: int

    @classmethod
    def of(cls, spec: Spec) -> "Clock":
        labels, stepping = spec.problem.output.labels, spec.problem.stepping
        assert stepping is not None
        step = None if labels is None else labels.time_step
        unit = "" if labels is None else labels.axis_units.get("time", "").partition(" since")[0]
        return cls(stepping.history, step, unit, stepping.uneven, _training_stride(spec))

    def check(self, times: Times | None, what: str, stride: int = 1) -> None:
        """Refuse times of which every `stride`-th is not one of the model's steps later."""
        if times is None:
            return
        found = stride * np.concatenate(times.intervals(self.unit))
        if not self._fits(found):
            raise self._other_step(what, found, "give it at the model's time step")

    def last_frames(
        self, lengths: Indices, times: Times | None, *, has_forcing: bool
    ) -> tuple[Indices, int]:
        """The frames that runs start from, of shape (run, history), and how far apart they are."""
        stride, hint = self.stride, f"give the last {self.history} state(s), one model step apart"
        if lengths.max() <= self.history and not (times and self.step):
            stride = 1
        elif times is not None and self.step is not None and not self.uneven:
            recent = [each[-max(self.history - 1, 1) :] for each in times.intervals(self.unit)]
            found = np.concatenate(recent)
            if self._fits(found):
                stride = 1
            elif not self._fits(stride * found):
                raise self._other_step("the last states of the start", found, hint)
        elif self.uneven:
            stride = 1
        elif stride > 1 and (self.history > 1 or has_forcing):
            raise BanachError(
                f"training took one state in {stride}, and it is unknown whether the start's "
                "states have been thinned too",
                hint=hint,
            )
        needed = stride * (self.history - 1) + 1
        if lengths.min() < needed:
            raise BanachError(
                f"expected {needed} successive states to start from, found {lengths.min()}",
                hint="give the start an axis `time`, or name that axis with --axes",
            )
        return lengths[:, None] - needed + stride * np.arange(self.history), stride

    def future(self, asked: Any, steps: int) -> Floats | None:
        """The length of each of the next steps: as `asked`, or else as in training."""
        if asked is None:
            return None if self.step is None else np.full(steps, self.step)
        if not self.uneven:
            raise BanachError(
                "the model takes steps of one length, so no other can be given",
                hint="leave the time step out, or train on uneven times with data.uneven",
            )
        lengths = np.asarray(asked, float).ravel()
        if len(lengths) not in (1, steps) or not np.all((lengths > 0) & np.isfinite(lengths)):
            raise BanachError(f"expected one positive time step, or one for each of the {steps}")
        return np.resize(lengths, steps)

    def intervals(self, times: Times | None, future: Floats | None, runs: int) -> Frames | None:
        """For a model of uneven times, the lengths of the steps in the history and after it."""
        if not self.uneven or future is None:
            return None
        if times is not None:
            return Frames.stacked(np.array(times.intervals(self.unit)))
        if self.history > 1:
            raise BanachError(
                "the model was trained on uneven times, so the states of its history need theirs",
                hint="give the start a coordinate `time`",
            )
        return Frames.stacked(np.tile(future, (runs, 1)))

    def _fits(self, intervals: Floats) -> bool:
        if self.step is None or self.uneven:
            return True
        return bool(np.all(abs(intervals - self.step) <= JITTER * self.step))

    def _other_step(self, what: str, found: Floats, hint: str) -> BanachError:
        assert self.step is not None
        step, worst = f"{self.step:g} {self.unit}".strip(), found[abs(found - self.step).argmax()]
        message = f"the model takes steps of {step}, and {what} are {worst:g} apart"
        return BanachError(message, hint=hint)


def _training_stride(spec: Spec) -> int:
    """Of how many stored states training took one."""
    stored, labels = spec.data.stored_input(), spec.problem.output.labels
    if not stored:
        return 1
    names = ["time"]
    if labels is not None and "time" in labels.arrays[0].axes:
        names.append(labels.arrays[0].dimensions[labels.arrays[0].axes.index("time")])
    choices = (stored[0].select.get(name) for name in names)
    return next((as_slice(each).step or 1 for each in choices if isinstance(each, str)), 1)
