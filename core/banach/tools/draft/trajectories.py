"""Drafts a problem in which the operator takes a step in time."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from banach.errors import BanachError
from banach.io.axes import role_of
from banach.io.entries import entries_in, listed_keys
from banach.io.patterns import files_of
from banach.io.roles import is_mesh_file
from banach.tools.draft.coordinates import axis_word
from banach.tools.draft.files import files_by_side
from banach.tools.draft.finding import find_arrays
from banach.tools.draft.known import describe_known
from banach.tools.draft.mesh_series import in_mesh_series
from banach.tools.draft.parameters import headers_of, in_table
from banach.tools.draft.problem import DraftedProblem, needs_keys, settle_spaces, side_of
from banach.tools.draft.request import Files, Request, SideRequest
from banach.tools.draft.shapes import is_on_shapes
from banach.tools.draft.spaces import Sections, sections_of, state_missing
from banach.tools.draft.times import note_on, settle_times, times_of

_NOTES = {
    "parameters": "Each run has its own {}.",
    "static": "What varies in space and never in time: {}.",
    "forcing": "What changes in time and is not predicted, so that a rollout must be given it: {}.",
}


def is_step_in_time(request: Request) -> bool:
    """Whether the same arrays of the same files are inputs and outputs."""
    inputs, outputs = request.input.keys, request.output.keys
    if inputs or outputs:
        if not set(inputs) & set(outputs):
            return False
    elif is_on_shapes(replace(request, parameters=None)):
        return False
    input_files, output_files = files_by_side(_without_columns(request))
    return input_files == output_files


def draft_trajectories(request: Request) -> DraftedProblem:
    """Describe runs over time. The outputs are the states, and the other inputs are known."""
    asked, request = request.input.keys, _without_columns(request)
    files = files_by_side(request)[0]
    if not request.output.keys:
        request = _with_declared_keys(request, files_of(files)[0])
    only_out = [key for key in request.output.keys if key not in request.input.keys]
    if only_out:
        raise BanachError(
            "an array that is both an input and an output means a step in time, in which every "
            f"output is part of the state, but {only_out[0]!r} is no input",
            hint=f"add --input {shlex.quote(only_out[0])}, or leave it out",
        )
    describe = in_mesh_series if is_mesh_file(files_of(files)[0]) else _in_arrays
    space, states, known, notes = describe(files, request)

    data: Sections = {"kind": "trajectories", "states": states}
    if request.parameters:
        table = in_table(request.parameters, [k for k in asked if k not in request.input.keys])
        notes["data"] += table.notes
        if table.channels:
            is_plain = table.channels == table.stored.get("columns")
            stored = table.stored | {"channels": None if is_plain else table.channels}
            known = [("parameters", stored), *known]
    for role, note in _NOTES.items():
        missing = {"missing": None if role == "parameters" else request.missing}
        arrays = [_given(stored | missing) for own, stored in known if own == role]
        if arrays:
            data[role] = arrays
            notes["data"].append(note.format(", ".join(map(_name_of, arrays))))
    if request.history > 1:
        data["history"] = request.history
    if request.join == "order":
        data["join"] = "order"
    state = {key: value for key, value in space.items() if key not in ("features", "tags")}
    return DraftedProblem({"input": space, "output": state, "data": data}, notes | {"output": []})


def with_uneven_times(problem: DraftedProblem) -> DraftedProblem:
    """The same problem, with each step's length as an input."""
    note = "The times are unevenly spaced, so each step's length is an input."
    return DraftedProblem(
        problem.sections | {"data": problem.sections["data"] | {"uneven": True}},
        problem.notes | {"data": [*problem.notes["data"], note]},
    )


def _in_arrays(
    files: Files, request: Request
) -> tuple[Sections, Any, list[tuple[str, Sections]], dict[str, list[str]]]:
    """The state's space, its arrays, each other array with its role, and the notes."""
    states, others = _divided(request)
    side = side_of("input", files, replace(request, input=states, output=request.input))
    first = side.layouts[0]
    if not states.keys and first.array.is_table and not first.axes("time"):
        raise needs_keys(files)
    for layout in side.layouts:
        if len(side.layouts) > 1 and not layout.axes("time", None):
            raise BanachError(
                f"{layout.array} has no axis of times, so it cannot be part of the state",
                hint="give it as an --input only",
            )
        settle_times(layout)
    settle_spaces([side], request)
    space, stored = sections_of(side, request.missing, always_named=bool(others.keys))
    state_missing([stored], request.missing)
    if request.cells:
        _add_cells(stored if isinstance(stored, list) else [stored], *request.cells)
    known = []
    if others.keys:
        arrays = find_arrays("input", files, replace(request, input=others)).arrays
        known = [describe_known(array, side) for array in arrays]
    return space, stored, known, {"input": side.notes, "data": [note_on(times_of(first))]}


def _divided(request: Request) -> tuple[SideRequest, SideRequest]:
    """What was said of the states, and of the other inputs."""
    inputs, outputs = request.input, request.output
    states = tuple(key for key in inputs.keys if key in outputs.keys)
    others = tuple(key for key in inputs.keys if key not in outputs.keys)
    # The states are both sides, so what was said of either holds for them.
    points = inputs.points or outputs.points
    if not others or len(inputs.axes) != len(inputs.keys):
        return SideRequest(states, inputs.axes or outputs.axes, points), SideRequest(others)
    axes = dict(zip(inputs.keys, inputs.axes, strict=True))
    return (
        SideRequest(states, tuple(axes[key] for key in states), points),
        SideRequest(others, tuple(axes[key] for key in others)),
    )


def _add_cells(arrays: Sequence[Sections], file: Path, key: str | None) -> None:
    for array in arrays:
        if "points" not in array:
            hint = "give their coordinates with --input-points"
            raise BanachError("only scattered states have cells", hint=hint, place="--cells")
        array["points"]["cells"] = {"file": file, "key": key}


def _without_columns(request: Request) -> Request:
    """The request, less the inputs that are columns of its table of parameters."""
    headers = headers_of(request.parameters) if request.parameters else []
    keys = tuple(key for key in request.input.keys if key not in headers)
    return replace(request, input=replace(request.input, keys=keys))


def _with_declared_keys(request: Request, file: Path) -> Request:
    """The request, with the states and the constants that a file of several fields declares."""
    entries = entries_in(file)
    arrays = {}
    for key in listed_keys(entries):
        entry = entries[key]
        if isinstance(entry, xr.DataArray) and entry.dtype.kind in "biuf":
            arrays[key] = entry
    roles = {
        key: {role_of(str(name)) for name, size in array.sizes.items() if size > 1}
        for key, array in arrays.items()
    }
    constants = [key for key in roles if not arrays[key].attrs.get("time_varying", True)]
    states = [
        key
        for key, own in roles.items()
        if key not in constants and "time" in own and own - {"sample", "time", "channel"}
    ]
    if not states:
        return request
    dimensions = {name for key in states for name in arrays[key].dims}
    # Such an array may be a cause, or else a result that would give the answer away.
    doubtful = [
        key
        for key in roles
        if key not in (*states, *constants)
        and not (key in dimensions or axis_word(key))
        and any(name in dimensions and role_of(str(name)) for name in arrays[key].dims)
    ]
    if doubtful:
        options = (f"--input {key} --output {key}" for key in map(shlex.quote, states))
        raise BanachError(
            f"cannot tell whether {', '.join(map(repr, doubtful))} in {file} drive the states",
            hint=f"give {' '.join(options)}, and a further --input for each that does",
        )
    return replace(
        request,
        input=replace(request.input, keys=(*states, *constants)),
        output=replace(request.output, keys=tuple(states)),
    )


def _name_of(stored: Sections) -> str:
    return ", ".join(stored.get("columns") or [stored.get("key") or "parameters"])


def _given(settings: Sections) -> Sections:
    return {key: value for key, value in settings.items() if value is not None}
