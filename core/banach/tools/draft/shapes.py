"""Drafts a problem in which each case has a shape, on which its inputs and outputs sit."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from banach.errors import BanachError
from banach.io.entries import find_entry
from banach.io.patterns import files_of
from banach.io.roles import is_mesh_file
from banach.tools.draft.files import one_set
from banach.tools.draft.mesh_files import in_mesh_files
from banach.tools.draft.parameters import headers_of, in_table
from banach.tools.draft.problem import DraftedProblem
from banach.tools.draft.request import Files, Request
from banach.tools.draft.shape_arrays import in_arrays, named_cells, named_points
from banach.tools.draft.shape_parts import Part
from banach.tools.draft.spaces import Sections


def is_on_shapes(request: Request) -> bool:
    """Whether the data are meshes, or arrays with cells, or have no input but their points."""
    inputs, outputs = request.input.keys, request.output.keys
    if request.parameters or request.cells or request.coordinate_files:
        return True
    if set(inputs) & set(outputs):
        return False  # a step in time
    last = files_of(request.files[-1])[0]
    if is_mesh_file(last):
        return True
    if len(request.files) > 1:
        return False
    points = request.input.points or request.output.points
    if points and not inputs:
        return bool(outputs) or _has_points_for_each_case(*points)
    taken = [*inputs, *outputs]
    if not outputs or not named_points(last, taken):
        return False
    return not inputs or bool(named_cells(last, taken))


def _has_points_for_each_case(file: Path, keys: tuple[str, ...]) -> bool:
    """If not, a lone array at those points holds the states of a trajectory."""
    files = files_of(file)
    first = find_entry(files[0], keys[0] if keys else None)
    axes = sum(length > 1 for length in first.shape)
    return len(files) > 1 or axes > (1 if len(keys) > 1 else 2)


def draft_on_shapes(request: Request) -> DraftedProblem:
    """Describe a user's shapes, with the fields on them and a table of parameters."""
    if request.grid or request.periodic:
        raise BanachError("shapes are not on a grid", hint="leave out --grid and --periodic")
    files, table = _files_and_table(request)
    headers = headers_of(table) if table else []
    fields = [key for key in request.input.keys if key not in headers]
    if set(fields) & set(request.output.keys):
        raise BanachError(
            "a field is both an input and an output, which means a step in time",
            hint="give the runs as one file or one pattern, or choose another input",
        )
    if is_mesh_file(files_of(files)[0]):
        shapes = in_mesh_files(files, fields, request.output.keys)
    else:
        shapes = in_arrays(files, fields, request)
    if request.missing is not None:
        for part in (*shapes.inputs, *shapes.outputs):
            part.stored["missing"], part.masked = request.missing, True

    inputs = shapes.inputs
    if table:
        inputs = [in_table(table, [key for key in request.input.keys if key in headers]), *inputs]
    notes = [*shapes.notes, *(note for part in inputs for note in part.notes)]
    inputs = [part for part in inputs if part.channels]
    notes.append("The domain is a box round all the shapes. New ones must fit in it too.")
    if not inputs:
        notes.append("The shape is the only input.")

    space = {"domain": shapes.domain, **channels_of(inputs)}
    space |= _given({"features": shapes.features, "tags": shapes.tags})
    data = {"kind": "files", "shape": _given(shapes.stored), "input": _stored(inputs)}
    data["output"] = _stored(shapes.outputs)
    if request.join == "order":
        data["join"] = "order"
    output = {"domain": shapes.domain, **channels_of(shapes.outputs)}
    if "masked" in space:
        output.setdefault("masked", False)  # or it would follow the input's
    return DraftedProblem(
        {"input": space, "output": output, "data": _given(data)},
        {"input": notes, "output": [note for part in shapes.outputs for note in part.notes]},
    )


def _files_and_table(request: Request) -> tuple[Files, Path | None]:
    """The files of the cases, and that of their parameters, which may be given before them."""
    first, *others = request.files
    are_meshes = [is_mesh_file(files_of(file)[0]) for file in request.files]
    if are_meshes[-1] and not are_meshes[0] and not request.parameters:
        return one_set(others), first
    if len(request.files) == 2 and not are_meshes[0] and not request.output.keys:
        raise BanachError(
            "expected the outputs' files alone, since the inputs are shapes",
            hint="give a table or an array of numbers for each case with --parameters",
        )
    return one_set(request.files), request.parameters


def channels_of(parts: Sequence[Part]) -> Sections:
    """What a space says of the channels of some arrays."""
    channels = [name for part in parts for name in part.channels]
    further = {
        "vectors": {name: group for part in parts for name, group in part.vectors.items()},
        "tensors": {name: group for part in parts for name, group in part.tensors.items()},
        "masked": any(part.masked for part in parts),
    }
    return {"channels": channels or 0, **_given(further)}


def _stored(parts: Sequence[Part]) -> Any:
    arrays = [
        {key: each for key, each in part.stored.items() if each is not None} for part in parts
    ]
    return arrays[0] if len(arrays) == 1 else arrays


def _given(settings: Sections) -> Sections:
    """The settings, less those that are empty."""
    return {key: value for key, value in settings.items() if value}
