"""A mesh and its fields as labelled arrays."""

from functools import partial
from pathlib import Path
from typing import Any

import meshio
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from banach import BanachError
from banach.geometry import CellMesh, Location
from banach.io import Entry, Unreadable, lazy_array
from banach_plugins.readers.meshes.series import Series

#: VTK's order of the components of a vector, a symmetric tensor and a full one.
_COMPONENTS = {
    2: "x y",
    3: "x y z",
    6: "xx yy zz xy yz xz",
    9: "xx xy xz yx yy yz zx zy zz",
}


def entries_of(series: Series, path: Path) -> dict[str, Entry]:
    """The entry `mesh`, and one for each field. A series's have a first axis of times."""
    last = series.last()
    if not last.cells:
        raise BanachError(f"{path} has no cells", hint="save the mesh with its cells")
    blocks = [last.cells[index] for index in top_blocks(last)]
    mesh = CellMesh(last.points, [(block.type, block.data) for block in blocks], _tags(last))
    found: dict[str, Entry] = {
        "mesh": xr.DataArray(mesh.points, dims=("point", "coordinate"), attrs={"mesh": mesh})
    }
    fields: list[tuple[str, Location]] = [(name, "point") for name in last.point_data]
    fields += [(name, "cell") for name in last.cell_data]
    for name, location in fields:
        if not name.startswith("gmsh:"):
            key = f"{name}_{location}" if name in found else name
            found[key] = _field(series, last, name, location, path).assign_attrs(mesh=mesh)
    for name in series.declared:
        if name not in found:
            cause = f"{name!r} in {path} could not be read: it is text, or not one value for each"
            hint = "save it as numbers at the nodes or in the cells"
            found[name] = Unreadable.because(f"{cause} node or cell", hint=hint)
    return found


def top_blocks(mesh: meshio.Mesh) -> list[int]:
    """The blocks of cells of the highest dimension. The others only mark boundaries."""
    dimension = max(block.dim for block in mesh.cells)
    return [index for index, block in enumerate(mesh.cells) if block.dim == dimension]


def _values(mesh: meshio.Mesh, name: str, location: Location) -> NDArray[Any]:
    """A field, of shape (value, component)."""
    if location == "point":
        values = mesh.point_data[name]
    else:
        values = np.concatenate([mesh.cell_data[name][index] for index in top_blocks(mesh)])
    return np.reshape(values, (len(values), -1))


def _field(
    series: Series, last: meshio.Mesh, name: str, location: Location, path: Path
) -> xr.DataArray:
    values = _values(last, name, location)
    suffixes = _COMPONENTS.get(values.shape[1], "").split() or range(values.shape[1])
    labels: dict[str, Any] = {"channel": [f"{name}_{suffix}" for suffix in suffixes]}
    if len(series.times) > 1:
        read = partial(_read_times, series, last, name, location, path)
        lazy = lazy_array((len(series.times), *values.shape), values.dtype, read)
        array = xr.DataArray(lazy, labels | {"time": series.times}, ("time", location, "channel"))
    else:
        array = xr.DataArray(values, labels, (location, "channel"))
    return array.isel(channel=0, drop=True) if values.shape[1] == 1 else array


def _read_times(
    series: Series,
    last: meshio.Mesh,
    name: str,
    location: Location,
    path: Path,
    index: tuple[slice, ...],
) -> NDArray[Any]:
    states = []
    for step in range(len(series.times))[index[0]]:
        mesh, time = series.step(step), series.times[step]
        hint = "choose the latest state with `select: {time: -1}`"
        if not np.array_equal(mesh.points, last.points):
            raise BanachError(f"in {path}, the mesh at time {time:g} is not the last", hint=hint)
        if name not in (mesh.point_data if location == "point" else mesh.cell_data):
            raise BanachError(f"{path} has no {name!r} at time {time:g}", hint=hint)
        states.append(_values(mesh, name, location)[index[1:]])
    return np.stack(states)


def _tags(mesh: meshio.Mesh) -> dict[str, NDArray[Any]]:
    """The nodes of each named set, and of the lower cells that a whole-number field marks."""
    lower = sorted(set(range(len(mesh.cells))) - set(top_blocks(mesh)))
    parts: dict[str, list[NDArray[Any]]] = {
        name: [nodes] for name, nodes in mesh.point_sets.items()
    }
    # Gmsh lists each physical group as its name, with its number and its dimension.
    names = {tuple(np.ravel(value).tolist()): name for name, value in mesh.field_data.items()}
    for index in lower:
        block = mesh.cells[index]
        for name, chosen in mesh.cell_sets.items():
            if not name.startswith("gmsh:") and chosen[index] is not None and len(chosen[index]):
                parts.setdefault(name, []).append(block.data[chosen[index]].ravel())
        for field, blocks in mesh.cell_data.items():
            numbers = np.ravel(blocks[index])
            if (
                field == "gmsh:geometrical"
                or numbers.dtype.kind not in "iu"
                or len(numbers) != len(block)
            ):
                continue
            for number in np.unique(numbers).tolist():
                unnamed = f"{field.removeprefix('gmsh:')}_{number}"
                name = (
                    names.get((number, block.dim), unnamed) if field == "gmsh:physical" else unnamed
                )
                parts.setdefault(name, []).append(block.data[numbers == number].ravel())
    return {name: np.unique(np.concatenate(nodes)) for name, nodes in parts.items()}
