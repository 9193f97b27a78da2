"""Writes a mesh file again, with further fields."""

from collections.abc import Mapping
from pathlib import Path

import meshio
import numpy as np

from banach.geometry.cells import Location
from banach.geometry.grids import Floats


def mesh_targets(source: Path, folder: Path) -> tuple[Path, ...]:
    """Every file that `write_mesh_fields` may write for `source`."""
    return (folder / source.name,)


def write_mesh_fields(
    source: Path, folder: Path, fields: Mapping[str, Floats], location: Location
) -> Path:
    """Copy a mesh file into `folder`, with further fields at its nodes or in its cells."""
    mesh = meshio.read(source)
    for name, values in fields.items():
        if location == "point":
            mesh.point_data[name] = values
        else:
            mesh.cell_data[name] = np.split(values, np.cumsum([len(b) for b in mesh.cells])[:-1])
    folder.mkdir(parents=True, exist_ok=True)
    mesh.write(folder / source.name)
    return folder / source.name
