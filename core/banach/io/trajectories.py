"""Joins aligned states with their parameters, static fields and forcing, as trajectories."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from banach.components.sources import Problem
from banach.data.frames import Frames
from banach.data.functions import Functions
from banach.data.streams import Stream
from banach.data.trajectories import Trajectories
from banach.errors import BanachError, under_key
from banach.geometry.grids import Floats
from banach.geometry.point_sets import PointSet
from banach.io.alignment import align
from banach.io.cases import Indices, sorting
from banach.io.known import AlignedRuns, Known, KnownValues
from banach.io.opening import LabelledArray
from banach.io.points import LabelledPoints
from banach.io.times import JITTER, Times, mean_step
from banach.io.values import STREAMED_BYTES
from banach.spaces.step_labels import input_labels
from banach.spaces.stepping import KNOWN_ROLES
from banach.spaces.types import Field

ByRole = Mapping[str, Sequence[KnownValues]]


def align_runs(
    states: Sequence[LabelledArray],
    space: Field,
    points: LabelledPoints | PointSet | None = None,
    *,
    by_name: bool = True,
    stream: bool | None = None,
    is_new: bool = False,
) -> AlignedRuns:
    """`align`, for states with the leading axes `sample` and `time`."""
    if space.layout == "points" and points is None:
        attached = (LabelledPoints.attached_to(array, space.domain) for array in states)
        points = next(filter(None, attached), None)
    leading = ("sample", "time")
    aligned = align(
        states, space, points, leading=leading, stream=stream, by_name=by_name, is_new=is_new
    )
    return AlignedRuns(aligned, space, points, by_name, stream)


def read_trajectories(
    runs: AlignedRuns, known: Mapping[str, Sequence[Known]], problem: Problem
) -> Trajectories:
    """Whole runs to learn from, sorted by name so that no split depends on a file's order.

    Args:
        runs: The states.
        known: For `parameters`, `static` and `forcing`, the arrays whose channels are joined.
        problem: Its `stepping` says what a step reads.
    """
    stepping, labels, states = problem.stepping, runs.states.functions.labels, runs.frames
    assert stepping is not None
    assert labels is not None
    trained = problem.output.labels
    trained_unit = "" if trained is None else trained.axis_units.get("time", "")
    with under_key("states"):
        _check_lengths(states.lengths, stepping.history)
        times = Times.of(runs.states)
        if times is not None:
            step = mean_step(times, trained_unit, may_be_uneven=stepping.uneven)
            if trained is not None and trained.time_step and not stepping.uneven:
                _check_same_step(step, trained.time_step)
            units = labels.axis_units | {"time": trained_unit or times.units or times.unit}
            labels = labels.model_copy(update={"time_step": step, "axis_units": units})
    if stepping.uneven and times is None:
        hint = "give the states a coordinate `time`, or leave this out"
        raise BanachError("expected the states to have times", hint=hint, key=("uneven",))

    values = read_known(runs, known)
    rows = []
    for index, forcing in enumerate(values["forcing"]):
        with under_key("forcing", index):
            if times is None or forcing.times is None:
                _check_as_long(forcing, states.lengths)
            rows.append(forcing_rows(forcing, list(map(np.arange, states.lengths)), times))
    intervals = None
    if stepping.uneven and times is not None:
        # The last frame has no step, and repeats the one before it.
        each = [np.append(steps, steps[-1]) for steps in times.intervals(trained_unit)]
        intervals = Frames.packed(np.concatenate(each), states.lengths)
    by_role = {role: [each.labels for each in values[role]] for role in KNOWN_ROLES}
    trajectories = Trajectories(
        states,
        joined_constants(runs, values, problem.input),
        history=stepping.history,
        forcing=joined_forcing(values["forcing"], rows, states.lengths, runs),
        intervals=intervals,
        labels=labels,
        input_labels=input_labels(stepping, labels, by_role, problem.input.feature_names),
    )
    cases = trajectories.cases
    return trajectories if cases is None else trajectories[sorting(cases.tolist())]


def read_known(runs: AlignedRuns, known: Mapping[str, Sequence[Known]]) -> ByRole:
    """Each of the known arrays, aligned with the runs."""
    values: dict[str, list[KnownValues]] = {role: [] for role in KNOWN_ROLES}
    for role in KNOWN_ROLES:
        for index, each in enumerate(known.get(role, ())):
            with under_key(role, index):
                values[role].append(runs.read(role, each))
    return values


def joined_constants(runs: AlignedRuns, values: ByRole, space: Field) -> Functions:
    """Each run's static fields, its parameters, and the features of its shape in `space`."""
    first, shapes = runs.first_states, runs.states.shapes
    count, shape = len(first), first.mesh.shape
    parts = [np.empty((count, 0, *shape), np.float32)]
    parts += [
        each.at(each.frames.first, shape) for each in (*values["static"], *values["parameters"])
    ]
    if shapes and space.feature_names:
        features = shapes.features(space)
        parts.append(features[np.arange(count) % len(features)])
    return replace(first, values=np.concatenate(parts, axis=1), labels=None)


def forcing_rows(forcing: KnownValues, frames: Sequence[Indices], times: Times | None) -> Indices:
    """The rows of a forcing that belong with some frames of each run, one run after another.

    If both have times, they are matched by those. Otherwise its i-th entry goes with frame i.
    """
    rows = []
    for run, wanted in enumerate(frames):
        length = forcing.frames.lengths[run]
        if times is not None and forcing.times is not None:
            wanted = forcing.times.find(run, times)
            if wanted.min() < 0:
                lacking = times.describe(run, int(wanted.argmin()))
                first, last = (forcing.times.describe(run, frame) for frame in (0, -1))
                raise BanachError(
                    f"the forcing has no value at the time {lacking}: "
                    f"its {length} times run from {first} to {last}",
                    hint="give it at the time of every state, or ask for fewer steps",
                )
        elif wanted.max() >= length:
            raise BanachError(
                f"expected {wanted.max() + 1} values of the forcing, found {length}: one for each "
                "given state, and one for each step",
                hint="give a longer forcing, or ask for fewer steps",
            )
        rows.append(forcing.frames.first[run] + wanted)
    return np.concatenate(rows)


def joined_forcing(
    values: Sequence[KnownValues], rows: Sequence[Indices], lengths: Indices, runs: AlignedRuns
) -> Frames | None:
    """The channels of all the forcings, each at its own `rows`. Large ones are joined on demand."""
    if not values:
        return None
    shape = runs.states.functions.mesh.shape

    def read(frames: Indices) -> Floats:
        parts = [each.at(own[frames], shape) for each, own in zip(values, rows, strict=True)]
        return np.concatenate(parts, axis=1)

    channels = sum(each.frames.values.shape[1] for each in values)
    stream = Stream(read, np.arange(lengths.sum()), (channels, *shape))
    is_large = 8 * math.prod(stream.shape) > STREAMED_BYTES
    stays = is_large or any(each.frames.is_streamed for each in values)
    return Frames.packed(stream if stays else np.asarray(stream), lengths)


def _check_lengths(lengths: Indices, history: int) -> None:
    if lengths.max() == 1:
        raise BanachError("expected two or more times", hint="name the axis `time` in `axes`")
    if lengths.min() <= history:
        raise BanachError(
            f"expected more than {history} frame(s) in each run, the history and one step, but "
            f"run {lengths.argmin()} (counting from 0) has {lengths.min()}",
            hint="leave that run out, or lower data.history",
        )


def _check_same_step(found: float, trained: float) -> None:
    if abs(found - trained) > JITTER * trained:
        raise BanachError(
            f"the model takes steps of {trained:g}, and these states are {found:g} apart",
            hint='give states at its time step, as `select: {time: "::5"}` may, or train anew',
        )


def _check_as_long(forcing: KnownValues, lengths: Indices) -> None:
    found = forcing.frames.lengths
    if np.any(found < lengths) or found.max() != lengths.max():
        run = int(np.argmax(found != lengths))
        raise BanachError(
            f"expected a value for each of the {lengths[run]} states of run {run} (counting from "
            f"0), found {found[run]}",
            hint="give it the same `select` as the states, or give both their times",
        )
