"""From a user's files to the `input`, `output` and `data` sections of a spec."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import final

from banach.errors import BanachError
from banach.io.patterns import files_of
from banach.tools.draft.files import files_by_side
from banach.tools.draft.finding import find_arrays
from banach.tools.draft.grids import settle_grids
from banach.tools.draft.naming import check_unambiguous
from banach.tools.draft.points import Points
from banach.tools.draft.request import Files, Request, SideRequest
from banach.tools.draft.roles import Layout, settle_channels
from banach.tools.draft.samples import settle_samples
from banach.tools.draft.sides import Side, look_for_points, measure_grid
from banach.tools.draft.spaces import Sections, sections_of
from banach.tools.draft.times import note_on, settle_times, times_of

_WHOLE_STATE = (
    "give the same arrays as --input and as --output; to include a parameter, store it with the "
    "states' axes of runs and times"
)


@final
@dataclass(frozen=True)
class DraftedProblem:
    """What is to be learnt.

    Attributes:
        sections: The spec's `input`, `output` and `data`.
        notes: For each of those, what a reader of the draft should know.
    """

    sections: Sections
    notes: dict[str, list[str]]


def draft_problem(request: Request) -> DraftedProblem:
    """Describe a user's data, by their labels wherever they have any.

    Raises:
        BanachError: If a guess could give a wrong number. The hint names an option to give.
    """
    input_files, output_files = files_by_side(request)
    if input_files == output_files:
        shared = set(request.input.keys) & set(request.output.keys)
        if set(request.input.keys) == set(request.output.keys):
            return _steps_in_time(input_files, request)
        if shared:
            raise BanachError(
                f"{min(shared)!r} is both an input and an output, which means a step in time, but "
                "the other arrays are on one side only",
                hint=_WHOLE_STATE,
            )
    return _pairs(input_files, output_files, request)


def _pairs(input_files: Files, output_files: Files, request: Request) -> DraftedProblem:
    """The problem in which each input has an output of its own."""
    if input_files == output_files and not (request.input.keys and request.output.keys):
        raise _needs_keys(input_files)
    sides = [_side("input", input_files, request), _side("output", output_files, request)]
    settle_samples([layout for side in sides for layout in side.layouts])
    _settle_spaces(sides, request)

    inputs, stored_inputs = sections_of(sides[0], request.missing, always_named=False)
    is_named = isinstance(inputs.get("channels"), list)
    outputs, stored_outputs = sections_of(sides[1], request.missing, always_named=is_named)
    data = {"kind": "files", "input": stored_inputs, "output": stored_outputs}
    if request.join == "order":
        data["join"] = "order"
    sections = {"input": inputs, "output": outputs, "data": data}
    return DraftedProblem(sections, {side.name: side.notes for side in sides})


def _steps_in_time(files: Files, request: Request) -> DraftedProblem:
    """The problem in which each state's output is the next state."""
    # The states are both sides, so what was said of either holds for them.
    states = SideRequest(
        keys=request.input.keys,
        axes=request.input.axes or request.output.axes,
        points=request.input.points or request.output.points,
    )
    side = _side("input", files, replace(request, input=states))
    if (
        not request.input.keys
        and side.layouts[0].array.is_table
        and not side.layouts[0].axes("time")
    ):
        raise _needs_keys(files)
    for layout in side.layouts:
        if len(side.layouts) > 1 and not layout.axes("time", None):
            raise BanachError(f"{layout.array} has no axis of times", hint=_WHOLE_STATE)
        settle_times(layout)
    _settle_spaces([side], request)
    space, stored = sections_of(side, request.missing, always_named=False)
    sections = {"input": space, "output": space, "data": {"kind": "trajectories", "states": stored}}
    notes = {"input": side.notes, "output": [], "data": [note_on(times_of(side.layouts[0]))]}
    return DraftedProblem(sections, notes)


def _needs_keys(files: Files) -> BanachError:
    return BanachError(
        f"cannot tell which of the data in {files_of(files)[0]} are inputs, and which are outputs",
        hint="name them with --input and --output, each as often as needed, or give the outputs "
        "in a second file; `banach inspect` lists the keys and headers",
    )


def _side(name: str, files: Files, request: Request) -> Side:
    found = find_arrays(name, files, request)
    side = Side(name, [Layout.from_labels(array) for array in found.arrays], notes=found.notes)
    asked: SideRequest = getattr(request, name)
    if asked.points:
        file, keys = asked.points
        side.points = Points(file, keys, files_of(file)[0])
        count = side.points.read(side.points.first, None).shape[1]
        for layout in side.layouts:
            fitting = [a for a in layout.axes(None, "channel") if layout.array.shape[a] == count]
            if len(fitting) == 1 and not layout.axes("space"):
                layout.roles[fitting[0]] = "space"
    return side


def _settle_spaces(sides: Sequence[Side], request: Request) -> None:
    """Find the channels, and then the points or the grid, of sides whose samples are known."""
    for side in sides:
        largest, *others = sorted(side.layouts, key=_values_in_a_sample, reverse=True)
        settle_channels(largest, None)
        for layout in others:
            settle_channels(layout, largest)
        look_for_points(side)
    check_unambiguous([layout for side in sides if not side.points for layout in side.layouts])
    for side in sides:
        measure_grid(side, [axis.name for axis in sides[0].grid])
    settle_grids([side.grid for side in sides], request)


def _values_in_a_sample(layout: Layout) -> int:
    return math.prod(layout.sizes(None, "space"))
