"""What a point knows of the shape around it: how far the boundary is, and which way it faces."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from banach.errors import BanachError, suggest
from banach.geometry.boundaries import Boundary, boundary_of
from banach.geometry.cells import CellMesh
from banach.geometry.grids import Floats
from banach.geometry.near_facets import NearFacets
from banach.geometry.reference_cells import Indices, reference_cell

#: Longer facets than this share of the boundary's extent are halved, by their number of corners.
_LONGEST = {2: 1 / 200, 3: 1 / 30}
_CHUNK = 2**15


def shape_features(
    mesh: CellMesh, positions: Floats, features: Sequence[str], tags: Sequence[str] = ()
) -> Floats:
    """Channels that describe a shape. Each converges as the mesh is refined.

    Args:
        mesh: The shape.
        positions: Where to evaluate them, of shape (point, coordinate).
        features: Any of `distance`, to the nearest boundary, and `normal`, the outward unit normal
            there. On a surface in 3D or a curve in 2D, `normal` is the mesh's own.
        tags: Named parts of the boundary. Each gives the distance to that part.

    Returns:
        An array of shape (channel, point): `features` in their order, then `tags`.
    """
    boundary = boundary_of(mesh)
    distances, normals = nearest_boundary(boundary, positions)
    channels = []
    for feature in features:
        if feature == "distance":
            channels.append(distances)
        elif mesh.dimension == positions.shape[1] - 1:
            channels.extend(nearest_boundary(_as_boundary(mesh), positions)[1].T)
        else:
            channels.extend(normals.T)
    for tag in tags:
        if len(mesh.tags.get(tag, ())) == 0:
            raise BanachError(
                f"the mesh has no boundary {tag!r}", hint=suggest(tag, mesh.tags, "tags")
            )
        part = boundary.part(mesh.tags[tag])
        if len(part.nodes):
            channels.append(nearest_boundary(part, positions)[0])
        else:  # it is a point, an edge or an inner face
            channels.append(np.asarray(KDTree(mesh.points[mesh.tags[tag]]).query(positions)[0]))
    return np.array(channels).reshape(-1, len(positions))


def nearest_boundary(boundary: Boundary, positions: Floats) -> tuple[Floats, Floats]:
    """Each position's distance to a boundary, and the normal there. With none, both are zero."""
    distances, normals = np.zeros(len(positions)), np.zeros(positions.shape)
    if len(boundary.nodes) == 0:
        return distances, normals
    corners, parents = _halved(boundary.corners)
    near_facets = NearFacets(corners.mean(axis=1), boundary.normals[parents])
    lengths = np.ptp(corners, axis=1).max(axis=1)
    for start in range(0, len(positions), _CHUNK):
        span = slice(start, start + _CHUNK)
        candidates = near_facets.of(positions[span])
        gaps = _distances(positions[span, None], corners[candidates])
        distances[span] = gaps.min(axis=1)
        # Facets that are equally near, as at a node or a corner, share the normal.
        slack = 1e-3 * lengths[candidates].min(axis=1, keepdims=True) + 1e-300
        shares = (slack / (gaps - distances[span, None] + slack)) ** 2
        mean = np.einsum("pk,pkx->px", shares, boundary.normals[parents[candidates]])
        normals[span] = mean / np.maximum(np.linalg.norm(mean, axis=1, keepdims=True), 1e-6)
    return distances, normals


def _halved(corners: Floats) -> tuple[Floats, Indices]:
    """Facets that are all short, so that a near centre means a near facet; and their parents."""
    parents = np.arange(len(corners))
    if corners.shape[1] == 1:
        return corners, parents
    longest = _LONGEST[corners.shape[1]] * np.ptp(corners, axis=(0, 1)).max()
    while True:
        lengths = np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=-1)
        (long,) = np.nonzero(lengths.max(axis=1) > longest)
        if len(long) == 0:
            return corners, parents
        first = lengths[long].argmax(axis=1)
        second = (first + 1) % corners.shape[1]
        middles = (corners[long, first] + corners[long, second]) / 2
        halves = corners[long]
        halves[np.arange(len(long)), first] = middles
        corners = np.concatenate([corners, halves])
        corners[long, second] = middles
        parents = np.concatenate([parents, parents[long]])


def _distances(points: Floats, corners: Floats) -> Floats:
    """From points of shape (..., coordinate) to simplices of shape (..., corner, coordinate)."""
    offsets = points - corners[..., 0, :]
    if corners.shape[-2] == 1:
        return np.asarray(np.linalg.norm(offsets, axis=-1))
    if corners.shape[-2] == 2:
        edge = corners[..., 1, :] - corners[..., 0, :]
        along = np.clip(np.vecdot(offsets, edge) / np.vecdot(edge, edge), 0, 1)
        return np.asarray(np.linalg.norm(offsets - along[..., None] * edge, axis=-1))
    sides = [corners[..., pair, :] for pair in ([0, 1], [1, 2], [2, 0])]
    edges = [side[..., 1, :] - side[..., 0, :] for side in sides]
    normal = np.cross(edges[0], edges[1])
    turns = [
        np.vecdot(np.cross(edge, points - side[..., 0, :]), normal)
        for edge, side in zip(edges, sides, strict=True)
    ]
    height = np.abs(np.vecdot(offsets, normal)) / np.linalg.norm(normal, axis=-1)
    to_sides = np.min([_distances(points, side) for side in sides], axis=0)
    return np.asarray(np.where(np.min(turns, axis=0) >= 0, height, to_sides))


def _as_boundary(mesh: CellMesh) -> Boundary:
    """A surface in 3D or a curve in 2D, with normals that point away from what it encloses."""
    nodes = np.concatenate(
        [
            cells[:, reference_cell(kind).simplices].reshape(-1, mesh.dimension + 1)
            for kind, cells in mesh.blocks
        ]
    )
    edges = mesh.points[nodes[:, 1:]] - mesh.points[nodes[:, :1]]
    normals = (
        np.cross(edges[:, 0], edges[:, 1]) if mesh.dimension == 2 else edges[:, 0, ::-1] * [1, -1]
    )
    has_size = normals.any(axis=1)
    nodes, normals = nodes[has_size], normals[has_size]
    signs, patches = _orientations(nodes)
    corners = mesh.points[nodes]
    normals = normals * signs[:, None]
    # By the divergence theorem, outward normals give the enclosed volume a positive sign. On a
    # flat patch that volume is zero, and the normal is turned towards rising coordinates.
    arms = (
        corners.mean(axis=1) - mesh.points.mean(axis=0) + 1e-6 * np.ptp(mesh.points, axis=0).max()
    )
    normals = (
        normals * np.where(np.bincount(patches, np.vecdot(arms, normals)) < 0, -1, 1)[patches, None]
    )
    return Boundary(nodes, corners, normals / np.linalg.norm(normals, axis=1, keepdims=True))


def _orientations(nodes: Indices) -> tuple[Floats, Indices]:
    """The signs that make neighbouring simplices face one way, and each one's connected patch."""
    count, corners = nodes.shape
    following = np.roll(nodes, -1, axis=1)
    if corners == 2:
        keys, forward = nodes.ravel(), np.tile([True, False], count)
    else:
        keys = (
            np.minimum(nodes, following) * (nodes.max() + 1) + np.maximum(nodes, following)
        ).ravel()
        forward = (nodes < following).ravel()
    order = np.argsort(keys)
    (shared,) = np.nonzero(keys[order[1:]] == keys[order[:-1]])
    first, second = order[shared], order[shared + 1]
    # Each simplex has two states, as it is and flipped. Neighbours agree if they run through
    # their common side in opposite directions.
    flips = count * (forward[first] == forward[second])
    rows = np.concatenate([first // corners, first // corners + count])
    columns = np.concatenate([second // corners + flips, second // corners + count - flips])
    links = coo_array((np.ones(len(rows)), (rows, columns)), shape=(2 * count, 2 * count))
    kept, flipped = connected_components(links, directed=False)[1].reshape(2, count)
    return np.where(kept <= flipped, 1.0, -1.0), np.minimum(kept, flipped)
