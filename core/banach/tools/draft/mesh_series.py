"""Describes runs on meshes, each of which is one file of a series, such as a .pvd file."""

from typing import Any

import numpy as np
import xarray as xr

from banach.errors import BanachError
from banach.io.opening import LabelledArray
from banach.tools.draft.mesh_files import in_mesh_files
from banach.tools.draft.request import Files, Request
from banach.tools.draft.shape_parts import Part
from banach.tools.draft.shapes import channels_of
from banach.tools.draft.spaces import Sections


def in_mesh_series(
    files: Files, request: Request
) -> tuple[Sections, Any, list[tuple[str, Sections]], dict[str, list[str]]]:
    """The state's space, its fields, each other field with its role, and the notes."""
    if request.grid or request.periodic or request.cells:
        hint = "leave out --grid, --periodic and --cells"
        raise BanachError("a mesh file says where its values sit", hint=hint)
    states = [key for key in request.input.keys if key in request.output.keys]
    others = [key for key in request.input.keys if key not in states]
    shapes = in_mesh_files(files, others, states, last_time_only=False)
    for key in states:
        if any("time" not in field.dims for field in _fields(files, key)):
            raise BanachError(
                f"{key!r} is both an input and an output, which means a step in time, but a file "
                "holds it at one time only",
                hint="give a series for each run, such as a .pvd or .xdmf file",
            )
    if request.missing is not None:
        for part in shapes.outputs:
            part.stored["missing"], part.masked = request.missing, True

    space = {"domain": shapes.domain, **channels_of(shapes.outputs)}
    space |= {key: getattr(shapes, key) for key in ("features", "tags") if getattr(shapes, key)}
    notes = [*shapes.notes, *(note for part in shapes.outputs for note in part.notes)]
    notes.append("The domain is a box round all the meshes. New ones must fit in it too.")
    stored = [part.stored for part in shapes.outputs]
    known = [_known(files, part) for part in shapes.inputs]
    data_notes = ["The operator takes each state to the next in time."]
    return space, stored if stored[1:] else stored[0], known, {"input": notes, "data": data_notes}


def _known(files: Files, part: Part) -> tuple[str, Sections]:
    stored = dict(part.stored)
    if len(part.channels) > 1:
        stored |= {"channels": part.channels, "vector": bool(part.vectors) or None}
    for field in _fields(files, stored["key"]):
        values = field.to_numpy()
        if "time" in field.dims and not np.array_equal(values[1:], values[:-1], equal_nan=True):
            return "forcing", stored
    return "static", stored


def _fields(files: Files, key: str) -> list[xr.DataArray]:
    return [xr.DataArray(piece.content) for piece in LabelledArray.in_files(files, key).pieces]
