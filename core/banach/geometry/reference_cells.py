"""The kinds of cell, each cut into simplices whose corners are its nodes.

Names and the order of nodes are VTK's, as meshio gives them. A function is taken to be linear on
each simplex, so one rule serves every kind, linear or quadratic.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import final

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, Delaunay

from banach.errors import BanachError

Indices = NDArray[np.int_]

_CORNERS = {
    "line": "0 1",
    "triangle": "00 10 01",
    "quad": "00 10 11 01",
    "tetra": "000 100 010 001",
    "hexahedron": "000 100 110 010 001 101 111 011",
    "wedge": "000 100 010 001 101 011",
    "pyramid": "000 200 220 020 111",
}
_HEXAHEDRON_EDGES = "01 12 23 30 45 56 67 74 04 15 26 37"
#: Each quadratic kind's linear one, and the corners that each further node is the middle of.
_QUADRATIC = {
    "line3": ("line", "01"),
    "triangle6": ("triangle", "01 12 20"),
    "quad8": ("quad", "01 12 23 30"),
    "quad9": ("quad", "01 12 23 30 0123"),
    "tetra10": ("tetra", "01 12 20 03 13 23"),
    "hexahedron20": ("hexahedron", _HEXAHEDRON_EDGES),
    "hexahedron27": ("hexahedron", f"{_HEXAHEDRON_EDGES} 0374 1265 0154 3267 0123 4567 01234567"),
    "wedge15": ("wedge", "01 12 20 34 45 53 03 14 25"),
    "pyramid13": ("pyramid", "01 12 23 30 04 14 24 34"),
}


@final
@dataclass(frozen=True)
class Face:
    """One side of a cell.

    Attributes:
        corners: The cell's corners that are on it, by which two cells know that they share it.
        facets: The simplices that it is cut into, of shape (facet, dimension).
    """

    corners: Indices
    facets: Indices


@final
@dataclass(frozen=True)
class ReferenceCell:
    """One kind of cell. Every index counts the cell's own nodes.

    Attributes:
        linear: The kind that has only this one's corners.
        nodes: The number of nodes.
        simplices: Its pieces, of shape (piece, dimension + 1), all with a positive orientation.
        faces: Its sides.
    """

    linear: str
    nodes: int
    simplices: Indices
    faces: tuple[Face, ...]

    @property
    def dimension(self) -> int:
        return int(self.simplices.shape[1] - 1)


@cache
def reference_cell(kind: str) -> ReferenceCell:
    """The cell of a kind such as `triangle` or `hexahedron20`."""
    linear, middles = _QUADRATIC.get(kind, (kind, ""))
    if linear not in _CORNERS:
        raise BanachError(
            f"cells of the kind {kind!r} cannot be integrated over",
            hint=f"save the mesh with cells of these kinds: {', '.join([*_CORNERS, *_QUADRATIC])}",
        )
    corners = np.array([list(map(float, corner)) for corner in _CORNERS[linear].split()])
    further = [corners[list(map(int, ends))].mean(axis=0) for ends in middles.split()]
    nodes = np.array([*corners, *further])
    if nodes.shape[1] == 1:
        order = np.argsort(nodes[:, 0])
        ends = tuple(Face(np.array([end]), np.array([[end]])) for end in (0, 1))
        return ReferenceCell(linear, len(nodes), np.stack([order[:-1], order[1:]], axis=1), ends)
    simplices = _cut(nodes)
    return ReferenceCell(linear, len(nodes), simplices, _faces(nodes, len(corners), simplices))


def _cut(nodes: NDArray[np.float64]) -> Indices:
    # Sheared a little, no four nodes are on a circle, so that Delaunay leaves no flat simplex.
    shear = (
        np.eye(nodes.shape[1])
        + np.array([[0, 0.03, 0.02], [0, 0, 0.05], [0, 0, 0]])[: nodes.shape[1], : nodes.shape[1]]
    )
    simplices = Delaunay(nodes @ shear).simplices
    volumes = np.linalg.det(nodes[simplices[:, 1:]] - nodes[simplices[:, :1]])
    simplices[volumes < 0, :2] = simplices[volumes < 0, 1::-1]
    return np.asarray(simplices[np.abs(volumes) > 1e-9])


def _faces(nodes: NDArray[np.float64], corners: int, simplices: Indices) -> tuple[Face, ...]:
    dimension, faces = nodes.shape[1], []
    facets = np.array([each for simplex in simplices for each in combinations(simplex, dimension)])
    for plane in np.unique(ConvexHull(nodes[:corners]).equations.round(9) + 0.0, axis=0):
        is_on = np.abs(nodes @ plane[:-1] + plane[-1]) < 1e-6
        faces.append(Face(np.flatnonzero(is_on[:corners]), facets[is_on[facets].all(axis=1)]))
    return tuple(faces)
