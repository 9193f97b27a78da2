"""Writes a mesh again, with further fields."""

import io
from collections.abc import Mapping
from contextlib import redirect_stderr
from html import escape
from pathlib import Path

import meshio
import numpy as np

from banach.geometry import Floats, Location
from banach_plugins.readers.meshes.entries import top_blocks
from banach_plugins.readers.meshes.series import Series


def write_copy(
    series: Series, target: Path, fields: Mapping[str, Floats], location: Location, *, alone: bool
) -> None:
    """Save the latest state as VTU or legacy VTK, with `fields` at its nodes or in its cells."""
    mesh = series.last()
    point_data, cell_data = ({}, {}) if alone else (dict(mesh.point_data), dict(mesh.cell_data))
    for name, values in fields.items():
        if location == "point":
            point_data[name] = values
            continue
        top = top_blocks(mesh)
        ends = np.cumsum([len(mesh.cells[index]) for index in top])
        parts = dict(zip(top, np.split(values, ends[:-1]), strict=True))
        # Cells that only mark a boundary have no value.
        cell_data[name] = [
            parts.get(index, np.full((len(block), *values.shape[1:]), np.nan, values.dtype))
            for index, block in enumerate(mesh.cells)
        ]
    is_legacy = target.suffix.lower() == ".vtk"
    # meshio writes names as they are, which must not end a word or an XML attribute.
    legal = (lambda name: "_".join(name.split())) if is_legacy else escape
    copy = meshio.Mesh(
        np.pad(mesh.points, [(0, 0), (0, 3 - mesh.points.shape[1])]),
        mesh.cells,
        {legal(name): values for name, values in point_data.items()},
        {legal(name): values for name, values in cell_data.items()},
    )
    with redirect_stderr(io.StringIO()):
        (meshio.vtk if is_legacy else meshio.vtu).write(str(target), copy)
