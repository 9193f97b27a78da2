"""Arrays that sit on a mesh of cells: those of a mesh file, and those of a curvilinear grid."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from banach.errors import BanachError
from banach.geometry.cells import CellMesh, Location
from banach.io.opening import LabelledArray, Piece
from banach.spaces.domains import Domain
from banach.spaces.layouts import GRID_INDICES, flattened

#: A coordinate that varies by less than this share of the mesh's size is constant.
_FLAT = 1e-6


def mesh_in(piece: Piece) -> CellMesh | None:
    """The mesh that a piece sits on, if its file has one."""
    mesh = piece.content.attrs.get("mesh")
    return mesh if isinstance(mesh, CellMesh) else None


def mesh_array(mesh: CellMesh) -> xr.DataArray:
    """A mesh as a reader gives it: the positions of its nodes."""
    return xr.DataArray(mesh.points, dims=("point", "coordinate"), attrs={"mesh": mesh})


def location_of(arrays: Sequence[LabelledArray]) -> Location:
    """The cells' centres if all fields on meshes are cell data, and otherwise the nodes."""
    fields = [array.pieces[0].content for array in arrays if mesh_in(array.pieces[0])]
    return "cell" if fields and all("cell" in field.dims for field in fields) else "point"


def in_domain(mesh: CellMesh, domain: Domain) -> CellMesh:
    """A mesh with only the domain's coordinates. Any other must be constant, as z is in 2D."""
    stored, extents = mesh.points.shape[1], np.ptp(mesh.points, axis=0)
    varying = np.flatnonzero(extents > _FLAT * extents.max()).tolist()
    columns = list(range(domain.dimension)) if stored == domain.dimension else varying
    if set(domain.names) <= set("xyz"[:stored]):
        columns = ["xyz".index(name) for name in domain.names]
    if len(columns) != domain.dimension or not set(varying) <= set(columns):
        raise BanachError(
            f"the mesh extends along {', '.join('xyz'[index] for index in varying)}, and the "
            f"domain has the axes {', '.join(domain.names)}",
            hint="give the domain an axis for each coordinate that varies",
        )
    return replace(mesh, points=mesh.points[:, columns].astype(float))


def on_points(array: LabelledArray, location: Location) -> LabelledArray:
    """The array with one axis of points: the nodes, or the cells' centres.

    A mesh's field that is stored at the other location is averaged. The axes of a curvilinear
    grid are flattened, and their sizes are kept in the attribute `structure`.
    """
    axes = array.axes or ()
    if not set(axes) & set(GRID_INDICES):
        return replace(array, pieces=[_moved(piece, location) for piece in array.pieces])
    pieces = [replace(piece, content=_flattened(piece.content, axes)) for piece in array.pieces]
    return replace(array, pieces=pieces, axes=flattened(axes))


def _moved(piece: Piece, location: Location) -> Piece:
    mesh, content = mesh_in(piece), piece.content
    stored = "cell" if location == "point" else "point"
    if mesh is None or not isinstance(content, xr.DataArray) or stored not in content.dims:
        return piece
    content = content.transpose(stored, ...)
    average = mesh.at_points if location == "point" else mesh.at_cells
    labels = {name: each for name, each in content.coords.items() if stored not in each.dims}
    values = average(content.values.astype(float))
    moved = xr.DataArray(values, labels, (location, *content.dims[1:]), content.name, content.attrs)
    return replace(piece, content=moved)


def _flattened(content: Any, axes: Sequence[str]) -> xr.DataArray:
    if not isinstance(content, xr.DataArray) or content.ndim != len(axes):
        raise BanachError(
            f"expected axes ({', '.join(axes)}), found an array of shape {content.shape}",
            key=("axes",),
        )
    indices = [content.dims[axes.index(name)] for name in GRID_INDICES if name in axes]
    others = [name for name in content.dims if name not in indices]
    values = content.transpose(*others, *indices).values
    labels = {name: content[name] for name in others if name in content.coords}
    attributes = content.attrs | {"structure": values.shape[len(others) :]}
    flat = values.reshape(*values.shape[: len(others)], -1)
    return xr.DataArray(flat, labels, (*others, "point"), content.name, attributes)
