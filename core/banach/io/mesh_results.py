"""Adds predicted fields to copies of the mesh files that they were predicted on."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr

from banach.errors import BanachError
from banach.geometry.cells import Location
from banach.geometry.grids import Floats
from banach.io.entries import entries_in, reader_for
from banach.io.results import ResultLayout
from banach.io.storage import naming_failures


def mesh_files(layout: ResultLayout) -> list[Path]:
    """The file of each sample's mesh. Raises a `BanachError` unless each has one of its own."""
    shapes = layout.inputs.shapes
    files = [shape.file for shape in shapes.each if shape.file] if shapes else []
    if len(files) != len(layout.inputs.functions) or not layout.is_on_input_points:
        raise BanachError(
            "a folder takes one prediction for each mesh file, on that mesh",
            hint="give a file's name, such as u.nc or u.npy",
            place="--out",
        )
    return files


def targets_on_meshes(layout: ResultLayout, folder: Path) -> list[Path]:
    """The file that each mesh is written to. Files of one name are told apart by their cases'."""
    files, cases = mesh_files(layout), layout.inputs.functions.cases
    stems = [file.stem for file in files]
    if len(set(stems)) < len(stems) and cases is not None:
        stems = [str(case).replace("/", "_") for case in cases]
    if len(set(stems)) < len(stems):
        message = "several meshes would be written under one name"
        raise BanachError(message, hint="give each mesh file a name of its own", place="--out")
    suffixes = [".vtk" if file.suffix.lower() == ".vtk" else ".vtu" for file in files]
    if layout.steps is not None:
        suffixes = [".pvd"] * len(files)
    return [folder / (stem + suffix) for stem, suffix in zip(stems, suffixes, strict=True)]


def by_mesh(
    result: xr.Dataset, layout: ResultLayout
) -> Iterator[tuple[Path, xr.Dataset, int, Location]]:
    """Each mesh file, with its result, the number of its values, and where those sit."""
    inputs = layout.inputs
    assert inputs.shapes is not None
    assert inputs.functions.labels is not None
    for index, file in enumerate(mesh_files(layout)):
        case = result.isel({result.case_dimension: index}) if inputs.has_samples else result
        yield file, case, len(inputs.shapes.each[index].positions), inputs.functions.labels.location


def write_on_meshes(result: xr.Dataset, layout: ResultLayout, folder: Path) -> list[Path]:
    """Write each mesh file again, in `folder`, with the fields and bounds of a `result`.

    A field whose name the file already has is written as NAME_predicted, so nothing is replaced.
    """
    targets = targets_on_meshes(layout, folder)
    for (file, case, count, location), target in zip(by_mesh(result, layout), targets, strict=True):
        taken = entries_in(file)
        fields = {}
        for name, variable in case.drop_vars(
            ["unusual", *case.filter_by_attrs(role="note")]
        ).items():
            free = str(name)
            while free in taken:
                free += "_predicted"
            fields[free] = as_viewers_expect(variable.values[:count], layout)
        with naming_failures(target):
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".banach-", dir=folder) as work:
                reader_for(file).add_fields(file, Path(work, target.name), fields, location)
                Path(work, target.name).replace(target)
    return targets


def as_viewers_expect(values: Floats, layout: ResultLayout) -> Floats:
    """ParaView takes a field for a vector only if it has three components."""
    has_plane_vector = any(q.rank == 1 and len(q.channels) == 2 for q in layout.space.groups)
    if values.shape[1:] == (2,) and has_plane_vector:
        return np.pad(values, [(0, 0), (0, 1)])
    return values
