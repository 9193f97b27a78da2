"""Reads the start of a rollout: the last states of each run, and what is known of its future."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from banach.data.frames import Frames
from banach.data.trajectories import Trajectories
from banach.errors import BanachError, under_key
from banach.geometry.grids import Floats
from banach.io.alignment import Aligned
from banach.io.known import AlignedRuns
from banach.io.screening import check_range
from banach.io.times import Times
from banach.io.trajectories import (
    align_runs,
    forcing_rows,
    joined_constants,
    joined_forcing,
    read_known,
    read_trajectories,
)
from banach.model.clock import Clock
from banach.model.inputs import Inputs, input_points, read_inputs, settled_arrays
from banach.model.known_inputs import known_arrays
from banach.operator.operator import Operator
from banach.operator.queries import check_placed
from banach.spec.model import Spec

MAX_STEPS = 10**6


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
    if steps is not None and steps > MAX_STEPS:
        message = f"expected at most {MAX_STEPS:,} steps, found {steps:,}"
        raise BanachError(message, hint="go on from the last states of a shorter rollout")
    if stepping is None:
        if inputs.known or inputs.time_step is not None:
            message = "only a model of trajectories takes a forcing, a time step or the like"
            raise BanachError(message, hint="give all of its input's channels as the input")
        if steps is not None and operator.input != operator.output:
            message = "a rollout needs an operator from a space to itself"
            raise BanachError(message, hint="leave out the steps")
        aligned = read_inputs(operator, spec, inputs)
        return Start(aligned, Trajectories.starting_at(aligned.functions))

    given, clock = _aligned(operator, spec, inputs), Clock.of(spec)
    steps, times = max(steps or 1, 1), Times.of(given.states)
    history, stride = clock.last_frames(
        given.frames.lengths, times, has_forcing=bool(stepping.forcing)
    )
    intervals = clock.future(inputs.time_step, steps)
    if times is not None and intervals is not None:
        times = times.at(history).continued(intervals, clock.unit)
    else:
        times = None

    values = read_known(given, known_arrays(spec, inputs))
    frames = np.concatenate([history, history[:, -1:] + stride * np.arange(1, steps + 1)], axis=1)
    rows = []
    for index, forcing in enumerate(values["forcing"]):
        with under_key("forcing", index):
            if times is None:
                clock.check(forcing.times, "the forcing's times", stride)
            rows.append(forcing_rows(forcing, list(frames), times))
    lengths = np.full(len(frames), stepping.history + steps)
    runs = Trajectories(
        Frames.stacked(given.frames.read(history)),
        joined_constants(given, values, problem.input),
        history=stepping.history,
        forcing=joined_forcing(values["forcing"], rows, lengths, given),
        intervals=clock.intervals(times, intervals, len(frames)),
        labels=given.states.functions.labels,
    )
    first = runs.first_inputs()
    check_range(first, operator.hardware.dtype)
    return Start(replace(given.states, functions=first), runs, intervals, times)


def read_runs(operator: Operator, spec: Spec, inputs: Inputs) -> Trajectories:
    """Align and check whole runs, on which a model of trajectories is to be scored."""
    given = _aligned(operator, spec, inputs)
    return read_trajectories(given, known_arrays(spec, inputs), spec.problem)


def _aligned(operator: Operator, spec: Spec, inputs: Inputs) -> AlignedRuns:
    arrays, points = settled_arrays(operator, spec, inputs), input_points(operator, spec, inputs)
    given = align_runs(arrays, spec.problem.output, points, is_new=True)
    check_placed(spec.problem.output, "input", given.states.functions.mesh, operator.sampling.input)
    return given
