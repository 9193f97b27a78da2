"""Reads the start of a rollout: the last states of each run, and what is known of its future."""

from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from banach.components.arrays import as_slice
from banach.data.frames import Frames
from banach.data.trajectories import Trajectories
from banach.errors import BanachError, under_key
from banach.geometry.grids import Floats
from banach.io.alignment import Aligned
from banach.io.cases import Indices
from banach.io.known import KnownValues
from banach.io.screening import check_range
from banach.io.times import JITTER, Times
from banach.io.trajectories import (
    align_runs,
    forcing_rows,
    joined_constants,
    joined_forcing,
    read_known,
)
from banach.model.inputs import Inputs, input_points, read_inputs, settled_arrays
from banach.model.known_inputs import known_arrays
from banach.operator.operator import Operator
from banach.operator.queries import check_placed
from banach.spec.model import Spec


@final
@dataclass(frozen=True)
class Start:
    """All that a model needs to go on from a user's data.

    Attributes:
        aligned: What the operator reads at the first step, with the layout of the given arrays.
        runs: For each sample, its history and what drives the steps after it.
        intervals: The length of each step, in the training data's unit, if that is known.
        times: For each run, the times of its history and after each step, if it has times.
    """

    aligned: Aligned
    runs: Trajectories
    intervals: Floats | None = None
    times: Times | None = None


def read_start(operator: Operator, spec: Spec, inputs: Inputs, steps: int | None = None) -> Start:
    """Align and check new inputs, from which a model is to take so many steps.

    For a model of trajectories they are states over time, of which the last are taken. For any
    other model they are its plain inputs.
    """
    problem, stepping = spec.problem, spec.problem.stepping
    if stepping is None:
        if inputs.known or inputs.time_step is not None:
            message = "only a model of trajectories takes a forcing, a time step or the like"
            raise BanachError(message, hint="give all of its input's channels as the input")
        if steps is not None and operator.input != operator.output:
            message = "a rollout needs an operator from a space to itself"
            raise BanachError(message, hint="leave out the steps")
        aligned = read_inputs(operator, spec, inputs)
        return Start(aligned, Trajectories.starting_at(aligned.functions))

    steps = max(steps or 1, 1)
    arrays, points = settled_arrays(operator, spec, inputs), input_points(operator, spec, inputs)
    given = align_runs(arrays, problem.output, points, is_new=True)
    check_placed(problem.output, "input", given.states.functions.mesh, operator.sampling.input)
    clock = _Clock.of(spec)
    times = Times.of(given.states)
    history, stride = _history(spec, given.frames.lengths, times, clock)
    intervals = clock.future(inputs.time_step, steps)
    if times is not None:
        kept = [own[frames] for own, frames in zip(times.by_run, history, strict=True)]
        times = replace(times, by_run=kept)
        times = None if intervals is None else times.continued(intervals, clock.unit)

    values = read_known(given, known_arrays(spec, inputs))
    frames = np.concatenate([history, history[:, -1:] + stride * np.arange(1, steps + 1)], axis=1)
    rows = []
    for index, forcing in enumerate(values["forcing"]):
        with under_key("forcing", index):
            if times is None:
                clock.check_forcing(forcing, stride)
            rows.append(forcing_rows(forcing, list(frames), times))
    runs = Trajectories(
        Frames.stacked(given.frames.read(history)),
        joined_constants(given, values, problem.input),
        history=stepping.history,
        forcing=joined_forcing(
            values["forcing"], rows, np.full(len(frames), frames.shape[1]), given
        ),
        intervals=clock.all_intervals(times, intervals, frames.shape) if stepping.uneven else None,
        labels=given.states.functions.labels,
    )
    first = runs.first_inputs()
    check_range(first, operator.hardware.dtype)
    return Start(replace(given.states, functions=first), runs, intervals, times)


@final
@dataclass(frozen=True)
class _Clock:
    """The steps that a model was trained on.

    Attributes:
        step: Their length, or their mean, if the training data had times.
        unit: The unit of that length.
        uneven: Whether a step's length is an input.
    """

    step: float | None
    unit: str
    uneven: bool

    @classmethod
    def of(cls, spec: Spec) -> "_Clock":
        labels, stepping = spec.problem.output.labels, spec.problem.stepping
        if labels is None or stepping is None:
            return cls(None, "", False)
        unit = labels.axis_units.get("time", "").partition(" since")[0]
        return cls(labels.time_step, unit, stepping.uneven)

    def fits(self, intervals: Any) -> bool:
        """Whether the model takes steps of these lengths."""
        if self.step is None or self.uneven:
            return True
        return bool(np.all(abs(np.subtract(intervals, self.step)) <= JITTER * self.step))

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

    def all_intervals(self, times: Times | None, future: Any, shape: tuple[int, ...]) -> Frames:
        """The lengths of the steps in the history and after it, for so many runs and frames."""
        if times is not None:
            return Frames.stacked(np.array(times.intervals(self.unit)))
        if shape[1] - 1 > len(future):
            raise BanachError(
                "the model was trained on uneven times, so the states of its history need theirs",
                hint="give the start a coordinate `time`",
            )
        return Frames.stacked(np.tile(future, (shape[0], 1)))

    def check_forcing(self, forcing: KnownValues, stride: int) -> None:
        """A forcing that is matched by position must still have the model's step."""
        if forcing.times and not self.fits(
            stride * np.concatenate(forcing.times.intervals(self.unit))
        ):
            raise BanachError(
                f"the forcing's times are not the model's steps of {self.step:g} {self.unit} apart",
                hint="give the start its times too, so that the two can be matched",
            )


def _history(
    spec: Spec, lengths: Indices, times: Times | None, clock: _Clock
) -> tuple[Indices, int]:
    """The frames that each run starts from, of shape (run, history), and how far apart they are."""
    assert spec.problem.stepping is not None
    stepping, stride = spec.problem.stepping, _training_stride(spec)
    if times is not None and clock.step is not None and not clock.uneven:
        recent = [each[-max(stepping.history - 1, 1) :] for each in times.intervals(clock.unit)]
        found = np.concatenate(recent)
        if clock.fits(found):
            stride = 1
        elif not clock.fits(stride * found):
            raise BanachError(
                f"the model takes steps of {clock.step:g} {clock.unit}".rstrip()
                + f", and the last states of the start are {found[-1]:g} apart",
                hint=f"give it the last {stepping.history} state(s), one model step apart",
            )
    elif lengths.max() <= stepping.history:
        stride = 1
    elif stride > 1 and (stepping.history > 1 or stepping.forcing):
        raise BanachError(
            f"training took one state in {stride}, and it is unknown whether this start's have "
            "been thinned too",
            hint=f"give just the last {stepping.history} state(s), one model step apart",
        )
    needed = stride * (stepping.history - 1) + 1
    if lengths.min() < needed:
        raise BanachError(
            f"expected at least {needed} successive states to start from, found {lengths.min()}",
            hint="give the start an axis `time`, or name it with --axes",
        )
    return lengths[:, None] - needed + stride * np.arange(stepping.history), stride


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
