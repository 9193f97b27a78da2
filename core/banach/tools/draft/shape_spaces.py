"""What a set of shapes says of a space: its domain, and the features that it can have."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from banach.geometry.boundaries import boundary_of
from banach.geometry.cells import CellMesh
from banach.geometry.grids import Floats
from banach.tools.draft.spaces import rounded_outwards

#: Lengths below this share of a shape's size are rounding.
_FLAT = 1e-6
#: Where the shapes' ends vary, the domain reaches further by at least this share of their extent.
_LEAST_MARGIN = 0.1
_MOST_TAGS = 8
#: A cloud lies on a curve or a surface if its neighbourhoods are typically thinner than this.
_THIN = 0.25
_NEIGHBOURS = 16
_PROBES = 200


def varying_axes(shapes: Sequence[Floats]) -> list[int]:
    """The coordinates along which any of the shapes, each (point, coordinate), extends."""
    extents = np.max([np.ptp(points, axis=0) for points in shapes], axis=0)
    return [int(axis) for axis in np.flatnonzero(extents > _FLAT * extents.max())]


def box_round(shapes: Sequence[Floats], axes: Sequence[int]) -> dict[str, list[float]]:
    """A domain that holds all the shapes, with room for larger ones at each end that varies."""
    domain = {}
    for axis in axes:
        lows = np.array([points[:, axis].min() for points in shapes], float)
        highs = np.array([points[:, axis].max() for points in shapes], float)
        extent = highs.max() - lows.min()
        low, high = lows.min() - _margin(lows, extent), highs.max() + _margin(highs, extent)
        domain["xyz"[axis]] = rounded_outwards(low, high)
    return domain


def _margin(ends: Floats, extent: float) -> float:
    spread = float(np.ptp(ends))
    return max(spread / 2, _LEAST_MARGIN * extent) if spread > _FLAT * extent else 0.0


def features_for(positions: Floats, mesh: CellMesh | None) -> list[str]:
    """The features that a shape has. A closed surface has a normal, but no boundary.

    Args:
        positions: Its points, of shape (point, dimension).
        mesh: Its cells, if it has any.
    """
    dimension = positions.shape[1]
    if mesh is None:
        return ["distance", "normal"] if _fills_a_region(positions) else []
    features = ["distance"] if len(boundary_of(mesh).nodes) else []
    if mesh.dimension == dimension - 1 or (features and mesh.dimension == dimension):
        features.append("normal")
    return features


def _fills_a_region(positions: Floats) -> bool:
    """Only then can a boundary be estimated from bare points."""
    if positions.shape[1] == 1 or len(positions) <= _NEIGHBOURS:
        return False
    probes = positions[:: max(1, len(positions) // _PROBES)]
    near = positions[KDTree(positions).query(probes, _NEIGHBOURS)[1]]
    widths = np.linalg.svd(near - near.mean(axis=1, keepdims=True), compute_uv=False)
    return bool(np.mean(widths[:, -1] > _THIN * widths[:, 0]) > 0.5)


def common_tags(meshes: Sequence[CellMesh]) -> tuple[list[str], list[str]]:
    """The tags that every mesh has and that mark a part of its boundary, but not all of it.

    Returns:
        The tags to use, and any further ones, which would make too many channels.
    """
    first = meshes[0]
    names = [name for name in first.tags if all(len(mesh.tags.get(name, ())) for mesh in meshes)]
    if not names:
        return [], []
    boundary = boundary_of(first)
    tags: dict[bytes, str] = {}
    for name in names:
        facets = boundary.part(first.tags[name]).nodes
        if 0 < len(facets) < len(boundary.nodes):
            tags.setdefault(facets.tobytes(), name)  # a part may have two names
    found = list(tags.values())
    return found[:_MOST_TAGS], found[_MOST_TAGS:]
