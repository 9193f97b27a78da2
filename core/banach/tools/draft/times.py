"""Finds the axes of times and of runs, in an array that holds states over time."""

import numpy as np

from banach.errors import BanachError
from banach.tools.draft.coordinates import TIME_WORDS, Line, named_lines
from banach.tools.draft.evidence import UNRELATED
from banach.tools.draft.roles import MOST_CHANNELS, Layout, Role, question


def settle_times(layout: Layout) -> None:
    """Give the role `time` to an axis, and `sample` to the one that counts runs, if any does."""
    if not layout.axes("time"):
        timed = [axis for axis in layout.axes(None) if _vectors_of_times(layout, axis)]
        # The times are on some axis, and it is not one that has coordinates in space.
        unplaced = _unplaced(layout)
        if not timed and len(unplaced) == 1 and layout.axes(None, "space") != unplaced:
            # Unless it counts separate samples, and the user meant another array as the output.
            timed = [axis for axis in unplaced if layout.array.roughness(axis) < UNRELATED]
        if len(timed) != 1:
            raise _question(layout, "no axis is named time", timed)
        layout.roles[timed[0]] = "time"
    if layout.axes("sample"):
        return

    (time,) = layout.axes("time")
    for axis in layout.axes(None):
        if layout.has_coordinates(axis):
            continue
        array = layout.array
        is_rough = array.roughness(axis) > UNRELATED
        is_long = array.shape[axis] > MOST_CHANNELS
        has_space = len(layout.axes(None, "space")) > 1
        if axis == layout.first_axis and axis < time:
            if array.in_several_files and not (is_rough and is_long):
                continue
            if not (is_rough and is_long and has_space):
                raise _question(layout, "its first axis may count runs or points", [time])
            layout.roles[axis] = "sample"
            return
        if is_rough and is_long and _others_are_smooth(layout, axis):
            layout.roles[axis] = "sample"
            raise BanachError(
                f"{array} of shape {array.shape} holds states over time, and neighbours along its "
                f"axis {axis} (counting from 0) are unrelated",
                hint=f"if that axis counts runs, give {layout.option()}; if not, call it channel, "
                "or give it the name of an axis in space",
            )


def times_of(layout: Layout) -> Line | None:
    """The times of the states, if the file has one vector of them."""
    (axis,) = layout.axes("time")
    declared = layout.array.coordinate_of(axis)
    if declared is not None:
        return Line(declared) if declared.dtype.kind in "iufmM" else None
    vectors = _vectors_of_times(layout, axis)
    return vectors[0] if vectors else None


def note_on(times: Line | None) -> str:
    """What a draft says of its times."""
    if times is not None and np.all(np.diff(times.values) < 0):
        return "The times fall, so the states are read in reverse, and the operator steps forward."
    return "The operator takes each state to the next in time."


def _vectors_of_times(layout: Layout, axis: int) -> list[Line]:
    lines = named_lines(layout.array, layout.array.shape[axis])
    return [line for line in lines if line.word in TIME_WORDS]


def _unplaced(layout: Layout) -> list[int]:
    """The axes with no role that are not needed for the file's coordinates in space."""
    axes = []
    for axis in layout.axes(None):
        size = layout.array.shape[axis]
        lines = [line for line in named_lines(layout.array, size) if line.word not in TIME_WORDS]
        if len(lines) < layout.sizes(None).count(size):
            axes.append(axis)
    return axes


def _others_are_smooth(layout: Layout, axis: int) -> bool:
    others = [
        other
        for other in layout.axes(None, "space")
        if other != axis and layout.array.shape[other] > MOST_CHANNELS
    ]
    return bool(others) and all(layout.array.roughness(other) < UNRELATED for other in others)


def _question(layout: Layout, doubt: str, times: list[int]) -> BanachError:
    """Ask for the axes, with the likely readings and what each of them means."""
    array = layout.array
    free = _unplaced(layout)
    readings: list[dict[int, Role]] = []
    if free and not layout.axes("sample") and not array.in_several_files:
        # A short first axis may hold a few runs, and they need not be unlike.
        as_runs: dict[int, Role] = {free[0]: "sample"}
        is_likely = array.roughness(free[0]) > UNRELATED or array.shape[free[0]] <= MOST_CHANNELS
        has_room = any(array.shape[axis] > MOST_CHANNELS for axis in {*free[1:], *times})
        starts = [as_runs, {}] if (is_likely or len(free) > 3) and has_room else [{}, as_runs]
    else:
        starts = [{}]
    for start in starts:
        for time in _likely_times(layout, [axis for axis in times or free if axis not in start]):
            readings.append({**start, time: "time"})

    hints = []
    for reading in readings:
        counts = [
            f"axis {axis} counts the {array.shape[axis]} {'runs' if role == 'sample' else 'times'}"
            for axis, role in reading.items()
        ]
        hints.append(f"if {' and '.join(counts)}, give {layout.option(reading)}")
    return question(
        f"the same array as input and output means a step in time, but {array} has the shape "
        f"{array.shape}, and {doubt}",
        hints[:3] or ["give another array as the output"],
    )


def _likely_times(layout: Layout, axes: list[int]) -> list[int]:
    """Times are stored before the axes in space or after them. A square grid shows which."""
    sizes = layout.array.shape
    axes = [axis for axis in axes if sizes[axis] > MOST_CHANNELS] or axes
    if len(axes) < 2:
        return axes
    first, last = axes[0], axes[-1]
    is_last = len(axes) > 2 and sizes[first] == sizes[axes[1]] != sizes[last]
    return [last, first] if is_last else [first, last]
