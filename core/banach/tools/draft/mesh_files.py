"""Describes the shapes and the fields in a set of mesh files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from banach.errors import BanachError
from banach.io.meshes import mesh_in
from banach.io.opening import LabelledArray
from banach.tools.draft.request import Files
from banach.tools.draft.shape_parts import OnShapes, Part, file_setting
from banach.tools.draft.shape_spaces import box_round, common_tags, features_for, varying_axes

#: A component that is below this share of its field everywhere is zero.
_ZERO = 1e-12


def in_mesh_files(
    files: Files, inputs: Sequence[str], outputs: Sequence[str], *, last_time_only: bool = True
) -> OnShapes:
    """Describe mesh files, each of which is one case.

    Args:
        files: The files.
        inputs: The names of the input fields.
        outputs: The names of the output fields.
        last_time_only: Whether a series gives only its last state.
    """
    if not outputs:
        raise BanachError(
            "cannot tell which of the meshes' fields to predict",
            hint="name it with --output; `banach inspect` lists the fields",
        )
    meshes = []
    for piece in LabelledArray.in_files(files).pieces:
        mesh = mesh_in(piece)
        if mesh is None:
            raise BanachError(f"{piece}: expected a mesh, as the first file has")
        meshes.append(mesh)
    # Some formats store two coordinates, and others three.
    points = [np.pad(mesh.points, [(0, 0), (0, 3 - mesh.points.shape[1])]) for mesh in meshes]
    axes = varying_axes(points)
    domain = box_round(points, axes)
    meshes[0] = replace(meshes[0], points=points[0][:, axes].astype(float))
    tags, further = common_tags(meshes)
    return OnShapes(
        stored={"file": file_setting(files)},
        domain=domain,
        features=features_for(meshes[0].points, meshes[0]),
        inputs=[_field(files, key, list(domain), "--input", last_time_only) for key in inputs],
        outputs=[_field(files, key, list(domain), "--output", last_time_only) for key in outputs],
        tags=tags,
        notes=[f"Further tags that you may add: {', '.join(further)}."] if further else [],
    )


def _field(files: Files, key: str, axes: Sequence[str], option: str, last_time_only: bool) -> Part:
    try:
        pieces = LabelledArray.in_files(files, key).pieces
    except BanachError as error:
        if error.key == ("key",):
            error.key, error.place = (), option
        raise
    fields = [xr.DataArray(piece.content) for piece in pieces]
    part = Part({"file": file_setting(files), "key": key}, [key])
    if last_time_only and any("time" in field.dims for field in fields):
        part.stored["select"] = {"time": -1}
        part.notes.append(f"Of the series of {key!r}, the last time is used.")
        fields = [field.isel(time=-1, missing_dims="ignore") for field in fields]
    part.masked = any(bool(field.isnull().any()) for field in fields)
    if "channel" in fields[0].dims:
        _name_components(part, key, fields, axes)
    return part


def _name_components(
    part: Part, key: str, fields: Sequence[xr.DataArray], axes: Sequence[str]
) -> None:
    """Group the components along the domain's axes, and leave out the others if they are zero."""
    names = [str(name) for name in fields[0]["channel"].to_numpy()]
    directions = {name: name.removeprefix(f"{key}_") for name in names}
    part.channels = names
    if not all(set(direction) <= set("xyz") for direction in directions.values()):
        return
    inside = [name for name in names if set(directions[name]) <= set(axes)]
    sizes = [abs(field).max(set(field.dims) - {"channel"}) for field in fields]
    largest = xr.concat(sizes, "case", join="outer").max("case")
    is_zero = largest <= _ZERO * largest.max()
    zero = [name for name in names if name not in inside and is_zero.sel(channel=name)]
    part.channels = [name for name in names if name not in zero]
    if zero:
        part.notes.append(f"Left out, as zero in every file: {', '.join(zero)}.")
    if len(inside) < 2:
        return
    if len(directions[inside[0]]) == 2:
        part.tensors[key] = inside
    elif part.channels == inside:  # three numbers in a plane may well be a stress
        part.vectors[key] = inside
