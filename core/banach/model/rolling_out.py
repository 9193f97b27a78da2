"""Rolls a model out for a user, and ends the rollout where it blows up."""

from collections.abc import Iterator
from typing import Any, final

import numpy as np

from banach.data.streams import spans
from banach.data.trajectories import Trajectories
from banach.errors import BlowUpError
from banach.geometry.grids import Floats
from banach.model.metadata import Metadata
from banach.model.titles import channel_names
from banach.operator.operator import Operator
from banach.operator.rollout import rollout_chunks


@final
class GuardedRollout:
    """The states of some runs, up to the first step at which any of them blows up.

    A state has blown up if it is not finite, or is far outside the range of the training states.

    Attributes:
        steps: The steps that are sound in all runs. It falls as `blocks` finds blow-ups.
        blow_up: The error for the earliest of those, if there was one.
    """

    def __init__(
        self, operator: Operator, metadata: Metadata, runs: Trajectories, steps: int
    ) -> None:
        self.steps = steps
        self.blow_up: BlowUpError | None = None
        self._operator, self._runs = operator, runs
        self._limits = metadata.state_limits()

    def blocks(self) -> Iterator[tuple[int, slice, Floats]]:
        """A run, some of its steps, and their states of shape (step, channel, *mesh.shape)."""
        for group in spans(len(self._runs), self._runs.states.values.shape[1:]):
            runs, done = self._runs[group], 0
            is_missing = np.isnan(runs.state(runs.history - 1).values)[:, None]
            for states in rollout_chunks(self._operator, runs, self.steps):
                self._check(states, is_missing, group.start, done)
                sound = slice(done, min(done + states.shape[1], self.steps))
                for run, own in enumerate(states[:, : sound.stop - done], group.start):
                    yield run, sound, own
                done = sound.stop
                if done == self.steps:
                    break

    def _check(self, states: Floats, is_missing: Any, first_run: int, done: int) -> None:
        lower, upper = self._limits.reshape(2, -1, *[1] * (states.ndim - 3))
        is_sound = ((lower <= states) & (states <= upper)) | is_missing
        if is_sound.all():
            return
        by_step = is_sound.swapaxes(0, 1)
        step, run, channel, *point = np.unravel_index(by_step.argmin(), by_step.shape)
        value, name = (
            states[run, step, channel, *point],
            channel_names(self._operator.output)[channel],
        )
        cause = f"{name!r} is not finite"
        if np.isfinite(value):
            cause = f"{name!r} reaches {value:.3g}, far outside the range of the training states"
        self.steps = done + int(step)
        sample = f" of sample {first_run + run}" if len(self._runs) > 1 else ""
        self.blow_up = BlowUpError(
            f"the rollout blew up at step {self.steps + 1}{sample}: {cause}",
            hint="check that the start and its parameters are like the training data, in their "
            "units; or train on longer runs, or with more unrolled steps",
            step=self.steps + 1,
        )
