"""Mesh files that meshio reads."""

from pathlib import Path

import meshio
import numpy as np
import xarray as xr

from banach.geometry import CellMesh
from banach.io import Entry


def entries(path: Path) -> dict[str, Entry]:
    stored = meshio.read(path)
    dimension = max(block.dim for block in stored.cells)
    kept = [index for index, block in enumerate(stored.cells) if block.dim == dimension]
    mesh = CellMesh(stored.points, [(stored.cells[i].type, stored.cells[i].data) for i in kept])
    found = {"mesh": xr.DataArray(mesh.points, dims=("point", "coordinate"))}
    for name, values in stored.point_data.items():
        found[name] = _field(name, values, "point")
    for name, blocks in stored.cell_data.items():
        found[name] = _field(name, np.concatenate([blocks[index] for index in kept]), "cell")
    return {name: array.assign_attrs(mesh=mesh) for name, array in found.items()}


def _field(name: str, values: np.ndarray, location: str) -> xr.DataArray:
    values = values.reshape(len(values), -1)
    if values.shape[1] == 1:
        return xr.DataArray(values[:, 0], dims=location)
    suffixes = "xyz" if values.shape[1] <= 3 else range(values.shape[1])
    names = [f"{name}_{suffix}" for suffix in suffixes][: values.shape[1]]
    return xr.DataArray(values, {"channel": names}, (location, "channel"))
