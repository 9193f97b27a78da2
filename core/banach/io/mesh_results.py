"""Adds predicted fields to copies of the mesh files that they were predicted on."""

from collections import Counter
from pathlib import Path

import numpy as np
import xarray as xr

from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.io.entries import entries_in
from banach.io.mesh_writing import mesh_targets, write_mesh_fields
from banach.io.results import ResultLayout


def mesh_files(layout: ResultLayout) -> list[Path]:
    """The file of each sample's mesh. Raises a `BanachError` unless each has one of its own."""
    shapes = layout.inputs.shapes
    files = [shape.file for shape in shapes.each if shape.file] if shapes else []
    if len(files) != len(layout.inputs.functions) or layout.steps or not layout.is_on_input_points:
        raise BanachError(
            "a folder takes one prediction for each mesh file, on that mesh",
            hint="give a file's name, such as u.nc or u.npy",
            place="--out",
        )
    return files


def targets_on_meshes(layout: ResultLayout, folder: Path) -> list[Path]:
    """Every file that `write_on_meshes` may write."""
    targets = [target for file in mesh_files(layout) for target in mesh_targets(file, folder)]
    for target, count in Counter(targets).items():
        if count > 1:
            raise BanachError(
                f"{count} meshes would all be written as {target}",
                hint="give each mesh file a name of its own, or write one file such as u.nc",
                place="--out",
            )
    return targets


def write_on_meshes(result: xr.Dataset, layout: ResultLayout, folder: Path) -> list[Path]:
    """Write each mesh file again, in `folder`, with the fields and bounds of a `result`.

    A field whose name the file already has is written as NAME_predicted, so nothing is replaced.
    """
    inputs, written = layout.inputs, []
    assert inputs.shapes is not None
    assert inputs.functions.labels is not None
    for index, file in enumerate(mesh_files(layout)):
        case = result.isel({result.case_dimension: index}) if inputs.has_samples else result
        count, taken = len(inputs.shapes.each[index].positions), entries_in(file)
        fields = {}
        for name, variable in case.drop_vars("unusual").items():
            free = str(name)
            while free in taken:
                free += "_predicted"
            fields[free] = _as_viewers_expect(variable.values[:count], layout)
        written.append(write_mesh_fields(file, folder, fields, inputs.functions.labels.location))
    return written


def _as_viewers_expect(values: Floats, layout: ResultLayout) -> Floats:
    """ParaView takes a field for a vector only if it has three components."""
    has_plane_vector = any(q.rank == 1 and len(q.channels) == 2 for q in layout.space.groups)
    if values.shape[1:] == (2,) and has_plane_vector:
        return np.pad(values, [(0, 0), (0, 1)])
    return values
