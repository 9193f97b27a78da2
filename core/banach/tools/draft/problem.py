"""From a user's files to the `input`, `output` and `data` sections of a spec."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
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
from banach.tools.draft.spaces import Sections, sections_of, state_missing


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
    """Describe data in which each input has an output of its own, by any labels that they have.

    Raises:
        BanachError: If a guess could give a wrong number. The hint names an option to give.
    """
    input_files, output_files = files_by_side(request)
    if input_files == output_files and not (request.input.keys and request.output.keys):
        raise needs_keys(input_files)
    sides = [side_of("input", input_files, request), side_of("output", output_files, request)]
    settle_samples([layout for side in sides for layout in side.layouts])
    settle_spaces(sides, request)

    inputs, stored_inputs = sections_of(sides[0], request.missing, always_named=False)
    is_named = isinstance(inputs.get("channels"), list)
    outputs, stored_outputs = sections_of(sides[1], request.missing, always_named=is_named)
    state_missing([stored_inputs, stored_outputs], request.missing)
    data = {"kind": "files", "input": stored_inputs, "output": stored_outputs}
    if request.join == "order":
        data["join"] = "order"
    sections = {"input": inputs, "output": outputs, "data": data}
    return DraftedProblem(sections, {side.name: side.notes for side in sides})


def needs_keys(files: Files) -> BanachError:
    """The error for files whose inputs and outputs must be named."""
    return BanachError(
        f"cannot tell which of the data in {files_of(files)[0]} are inputs, and which are outputs",
        hint="name them with --input and --output, each as often as needed, or give the outputs "
        "in a second file; `banach inspect` lists the keys and headers",
    )


def side_of(name: str, files: Files, request: Request) -> Side:
    """The "input" or the "output", with the roles that its labels and its points give."""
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


def settle_spaces(sides: Sequence[Side], request: Request) -> None:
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
