"""What a simulator gives for one run, and how such runs become a set of trajectories."""

from dataclasses import dataclass
from typing import Any, final

import numpy as np

from banach.data.frames import Frames
from banach.data.functions import Functions
from banach.data.trajectories import Trajectories
from banach.geometry.grids import Floats, Grid
from banach.spaces.labels import ArrayLabels, ChannelLabels, Labels
from banach.spaces.step_labels import input_labels
from banach.spaces.stepping import KNOWN_ROLES, Stepping


@final
@dataclass(frozen=True)
class Run:
    """One simulated run on a grid.

    Attributes:
        states: Of shape (frame, channel, *grid.shape).
        parameters: Its numbers, of shape (parameter,).
        static: Its fields that never change, of shape (channel, *grid.shape).
        forcing: Its known forcing, of shape (frame, channel, *grid.shape).
    """

    states: Floats
    parameters: Any = ()
    static: Floats | None = None
    forcing: Floats | None = None

    def packed(self, grid: Grid) -> tuple[Floats, Floats]:
        """The states joined with the forcing, and the static fields joined with the parameters."""
        over_time = np.asarray(self.states)
        if self.forcing is not None:
            over_time = np.concatenate([over_time, self.forcing], axis=1)
        numbers = np.asarray(self.parameters, over_time.dtype).reshape(-1, *[1] * len(grid.shape))
        constants = np.broadcast_to(numbers, (len(numbers), *grid.shape))
        if self.static is not None:
            constants = np.concatenate([self.static, constants])
        return over_time, constants


def trajectories_of(
    over_time: Floats,
    constants: Floats,
    grid: Grid,
    stepping: Stepping,
    time_step: float | None = None,
) -> Trajectories:
    """Runs from the two arrays of `Run.packed`, each with a leading axis of runs."""
    channels = over_time.shape[2] - len(stepping.forcing)
    state = _labels("", channels, ("sample", "time", *grid.domain.names), time_step)
    known = {role: [_labels(name) for name in getattr(stepping, role)] for role in KNOWN_ROLES}
    return Trajectories(
        Frames.stacked(over_time[:, :, :channels]),
        Functions(constants, grid),
        history=stepping.history,
        forcing=Frames.stacked(over_time[:, :, channels:]) if stepping.forcing else None,
        labels=state,
        input_labels=input_labels(stepping, state, known),
    )


def _labels(
    name: str, channels: int = 1, axes: tuple[str, ...] = (), time_step: float | None = None
) -> Labels:
    """Those of a plain array with these axes, and then one for its channels if it has several."""
    axes = (*axes, "channel") if channels > 1 else axes
    dimensions = tuple(f"dim_{index}" for index in range(len(axes)))
    return Labels(
        arrays=(ArrayLabels(name=name, dimensions=dimensions, axes=axes),),
        channels=(ChannelLabels(array=0, name=name),) * channels,
        time_step=time_step,
    )
