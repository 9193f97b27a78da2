"""Draws a field on a mesh as filled cells. A mesh in 3D is drawn as its surface."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.tri import Triangulation

from banach.geometry.boundaries import boundary_of
from banach.geometry.cells import CellMesh, Location
from banach.geometry.grids import Floats
from banach.geometry.reference_cells import Indices, reference_cell

#: The directions to the right, upwards and to the viewer, who looks down from beside the x axis.
_TURN, _TILT = np.radians(30), np.radians(25)
_RIGHT = np.array([np.cos(_TURN), np.sin(_TURN), 0])
_TOWARDS = np.array([np.sin(_TURN) * np.cos(_TILT), -np.cos(_TURN) * np.cos(_TILT), np.sin(_TILT)])
_VIEW = np.array([_RIGHT, np.cross(_TOWARDS, _RIGHT), _TOWARDS])


def draw_cells(
    axes: Axes, mesh: CellMesh, values: Floats, location: Location, colours: dict[str, Any]
) -> Any:
    """Fill the cells of a surface or a volume, at their true aspect.

    Args:
        axes: Where to draw.
        mesh: A mesh of two or three dimensions.
        values: One number for each node or each cell, followed by any padding.
        location: Which of the two.
        colours: Matplotlib's `cmap`, `vmin` and `vmax`.

    Returns:
        What a colour bar is made from.
    """
    values = values[: len(mesh.positions(location))]
    axes.set_aspect("equal")
    if mesh.dimension == 3:
        triangles = boundary_of(mesh).nodes
        shades = (values if location == "point" else mesh.at_points(values))[triangles].mean(axis=1)
    else:
        triangles, cells = _triangles(mesh)
        shades = values[triangles].mean(axis=1) if location == "point" else values[cells]
    if mesh.points.shape[1] == 2 and location == "point":
        x, y = mesh.points.T
        return axes.tripcolor(Triangulation(x, y, triangles), values, shading="gouraud", **colours)
    corners = mesh.points[triangles]
    if mesh.points.shape[1] == 3:
        corners = corners @ _VIEW.T
        order = np.argsort(corners[..., 2].mean(axis=1))  # the nearest are drawn last
        corners, shades = corners[order, :, :2], shades[order]
        axes.set_axis_off()
    scale = Normalize(colours["vmin"], colours["vmax"])
    drawn = PolyCollection(list(corners), array=shades, cmap=colours["cmap"], norm=scale)
    drawn.set_edgecolor("face")
    axes.add_collection(drawn)
    axes.autoscale_view()
    return drawn


def _triangles(mesh: CellMesh) -> tuple[Indices, Indices]:
    """The triangles that a surface's cells are cut into, and the cell of each."""
    triangles, owners = [], []
    for first, kind, cells in mesh.chunks():
        pieces = reference_cell(kind).simplices
        triangles.append(cells[:, pieces].reshape(-1, 3))
        owners.append(np.repeat(first + np.arange(len(cells)), len(pieces)))
    return np.concatenate(triangles), np.concatenate(owners)
