"""The boundary of a mesh of cells, or of the region that bare points fill."""

from dataclasses import dataclass
from typing import final

import numpy as np
from scipy.spatial import Delaunay, KDTree, QhullError

from banach.errors import BanachError
from banach.geometry.cells import CellMesh, measures
from banach.geometry.grids import Floats
from banach.geometry.reference_cells import Indices, reference_cell

#: The outline of a larger cloud is found from this many of its points, which bounds the cost.
_MOST_OUTLINED = 30_000
_NEIGHBOURS = {2: 8, 3: 16}
#: A simplex is empty space if the sphere through its corners is this much wider than the
#: neighbourhood of any of them.
_EMPTY = 1.2
_SIMPLICES = ("line", "triangle", "tetra")


@final
@dataclass(frozen=True)
class Boundary:
    """Simplices that cover a boundary.

    Attributes:
        nodes: The mesh's nodes at their corners, of shape (facet, corner).
        corners: Those nodes' positions, of shape (facet, corner, coordinate).
        normals: Unit vectors that point out of the mesh, of shape (facet, coordinate).
    """

    nodes: Indices
    corners: Floats
    normals: Floats

    def part(self, nodes: Indices) -> "Boundary":
        """The facets whose corners are all among `nodes`."""
        kept = np.isin(self.nodes, nodes).all(axis=1)
        return Boundary(self.nodes[kept], self.corners[kept], self.normals[kept])


def boundary_of(mesh: CellMesh) -> Boundary:
    """The faces that belong to only one cell."""
    # Nodes that coincide, as at the seam of an O-grid, are one node.
    _, place_of = np.unique(_hashed(_rounded(mesh.points)), return_inverse=True)
    sides = [(cells, face) for kind, cells in mesh.blocks for face in reference_cell(kind).faces]
    keys = np.concatenate(
        [_hashed(np.sort(place_of[cells[:, face.corners]])) for cells, face in sides]
    )
    order = np.argsort(keys)
    is_shared = keys[order[1:]] == keys[order[:-1]]
    is_outer = np.ones(len(keys), bool)
    is_outer[order[1:][is_shared]] = is_outer[order[:-1][is_shared]] = False
    starts = np.cumsum([len(cells) for cells, _ in sides])[:-1]
    nodes, centres = [], []
    for (cells, face), outer in zip(sides, np.split(is_outer, starts), strict=True):
        nodes.append(cells[outer][:, face.facets].reshape(-1, mesh.dimension))
        centres.append(np.repeat(mesh.points[cells[outer]].mean(axis=1), len(face.facets), axis=0))
    facets = np.concatenate(nodes)
    corners = mesh.points[facets]
    has_size = measures(corners) > 0
    normals = _away_from(corners[has_size], np.concatenate(centres)[has_size])
    return Boundary(facets[has_size], corners[has_size], normals)


def check_folds(mesh: CellMesh, boundary: Boundary) -> None:
    """Refuse cells that overlap, and so add up to more than the boundary encloses.

    It finds an inverted cell in a mesh whose cells are numbered either way round.
    """
    if mesh.dimension != mesh.points.shape[1] or any(
        kind not in _SIMPLICES for kind, _ in mesh.blocks
    ):
        return
    arms = boundary.corners[:, 0] - mesh.points.mean(axis=0)
    enclosed = np.vecdot(arms, boundary.normals) @ measures(boundary.corners) / mesh.dimension
    total = mesh.weights("cell").sum()
    if abs(total - enclosed) > 1e-8 * total:
        raise BanachError(
            f"some cells are inverted: they add up to {total:.9g}, but enclose {enclosed:.9g}",
            hint="repair the mesh, or leave the case out",
        )


def _rounded(points: Floats) -> Indices:
    step = 1e-9 * np.ptp(points, axis=0).max()
    return np.asarray(np.round((points - points.min(axis=0)) / step), np.int64)


def _hashed(rows: Indices) -> Indices:
    """One 64-bit number for each row, since sorting those is far quicker than sorting rows."""
    keys = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        keys = (keys + column.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(31)
    return keys.view(np.int64)


def _away_from(corners: Floats, inside: Floats) -> Floats:
    """Unit vectors at right angles to facets, which point away from a point `inside` each cell."""
    outward = corners.mean(axis=1) - inside
    if corners.shape[1] > 1:
        tangents = np.linalg.qr((corners[:, 1:] - corners[:, :1]).mT).Q
        outward = outward - (tangents @ (tangents.mT @ outward[..., None]))[..., 0]
    return np.asarray(outward / np.linalg.norm(outward, axis=1, keepdims=True))


def outlined(points: Floats) -> CellMesh:
    """Cells for bare points of shape (point, coordinate): Delaunay's, less those across gaps.

    A hole or a bay is found if it is wider than a few times the spacing of the points around it.
    The result does not depend on the order of the points.
    """
    points = np.unique(points, axis=0)
    if len(points) > _MOST_OUTLINED:
        points = points[np.random.default_rng(0).choice(len(points), _MOST_OUTLINED, replace=False)]
    dimension = points.shape[1]
    if dimension == 1:
        return CellMesh.structured(np.sort(points, axis=0), (len(points),))
    try:
        simplices = Delaunay(points).simplices
    except QhullError:
        raise _no_region(dimension) from None
    count = min(_NEIGHBOURS[dimension] + 1, len(points))
    reach = np.ravel(KDTree(points).query(points, [count])[0])
    corners = points[simplices]
    edges = corners[:, 1:] - corners[:, :1]
    # The centre c of the sphere through the corners solves 2 e·c = e·e for each edge e.
    centres = np.linalg.pinv(2 * edges, rcond=1e-7) @ np.sum(edges**2, axis=-1, keepdims=True)
    kept = np.linalg.norm(centres[..., 0], axis=1) < _EMPTY * reach[simplices].max(axis=1)
    if len(np.unique(simplices[kept])) < len(points) / 2:
        raise _no_region(dimension)
    return CellMesh.of_array(points, simplices[kept])


def _no_region(dimension: int) -> BanachError:
    return BanachError(
        f"the points fill no region of {dimension} dimensions, so they have no boundary to find",
        hint="give a mesh with its cells, or leave the space's `features` out",
    )
