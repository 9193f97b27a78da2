"""Drafts a short, commented spec."""

from dataclasses import dataclass
from pathlib import Path
from typing import final

from banach.errors import BanachError, UnevenTimesError
from banach.io.storage import write_atomically
from banach.spec.files import check_not_read
from banach.spec.loading import OF_CHANNELS, load_spec
from banach.tools.draft.problem import DraftedProblem, draft_problem
from banach.tools.draft.request import Request
from banach.tools.draft.selection import Sections, Selection, choose_method
from banach.tools.draft.shapes import draft_on_shapes, is_on_shapes
from banach.tools.draft.trajectories import draft_trajectories, is_step_in_time, with_uneven_times
from banach.tools.spec_text import comment, entry

#: For a spec's key that an error names, the option of `init` that writes it.
_OPTIONS = {"missing": "--missing VALUE", "join": "--join order"}


@final
@dataclass(frozen=True)
class Draft:
    """A drafted spec's text, and the cross-validation that chose its method."""

    text: str
    selection: Selection


def write_draft(request: Request, out: Path, minutes: float) -> Draft:
    """Draft a spec for a user's data, and save it.

    Args:
        request: The files, and what the user said of them.
        out: The YAML file to write. It must not be a file that the draft reads.
        minutes: How long to train each network that is tried. With 0, none is.
    """
    points = [side.points[0] for side in (request.input, request.output) if side.points]
    beside = [request.parameters, request.cells and request.cells[0], *request.coordinate_files]
    check_not_read([out], request.files, points, [file for file in beside if file])
    problem = _described(request)
    try:
        try:
            selection = choose_method(problem.sections, minutes)
        except UnevenTimesError:
            problem = with_uneven_times(problem)
            selection = choose_method(problem.sections, minutes)
    except BanachError as error:
        if error.key and error.key[-1] in _OPTIONS:
            error.hint = f"{error.hint}; here, add {_OPTIONS[str(error.key[-1])]}"
        raise
    # The draft may have found more files to read, such as points beside an npy file.
    check_not_read([out], load_spec(problem.sections | selection.sections))
    text = "\n".join([*_lines(problem, selection, out.parent), ""])
    write_atomically(out, text.encode())
    return Draft(text, selection)


def _described(request: Request) -> DraftedProblem:
    if is_step_in_time(request):
        return draft_trajectories(request)
    if request.history > 1:
        hint = "leave it out, or give the states as both --input and --output"
        raise BanachError("only a step in time has a history", hint=hint, place="--history")
    return draft_on_shapes(request) if is_on_shapes(request) else draft_problem(request)


def _lines(problem: DraftedProblem, selection: Selection, folder: Path) -> list[str]:
    sections, notes = problem.sections, problem.notes
    lines = comment(["Drafted by `banach init`. `banach validate` checks it after any change."])
    lines += comment(notes["input"])
    lines += entry("input", sections["input"], folder)
    lines += comment(note for note in notes["output"] if note not in notes["input"])
    output = _short_output(sections["input"], sections["output"])
    if output:
        lines += entry("output", output, folder)

    ratios = ", ".join(f"{name} {ratio:.2g}" for name, ratio in selection.ratios.items())
    tried = []
    if ratios:
        tried = [f"{selection.measure}: {ratios}."]
    tried += [f"{name} failed: {reason}." for name, reason in selection.failures.items()]
    lines += comment([*tried, selection.note] if selection.note else tried)
    for key, value in selection.sections.items():
        lines += entry(key, value, folder)

    if selection.step:
        lines += [*comment(selection.step_notes), *entry("step", selection.step, folder)]

    lines += [*comment(notes.get("data", [])), "data:"]
    for key, value in sections["data"].items():
        lines += entry(key, value, folder, indent="  ")
    return [*lines, "  test: 0.2  # the share held out for the score"]


def _short_output(inputs: Sections, outputs: Sections) -> Sections:
    """The output's space, less what a spec takes from the input's."""
    if outputs == inputs and list(outputs["domain"]) == list(inputs["domain"]):
        return {}
    shared, own = (
        {key: value for key, value in space.items() if key not in OF_CHANNELS}
        for space in (inputs, outputs)
    )
    if own != shared or list(own["domain"]) != list(shared["domain"]):
        return outputs
    return {"channels": 1} | {key: outputs[key] for key in OF_CHANNELS if key in outputs}
