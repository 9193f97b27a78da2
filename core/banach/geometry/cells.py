"""A mesh of cells: its quadrature weights, and values moved between its nodes and its cells."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self, final

import numpy as np
from numpy.typing import NDArray

from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.geometry.reference_cells import Indices, reference_cell

#: Where a field has its values: at the nodes, or at the cells' centres.
Location = Literal["point", "cell"]

#: Cells are measured this many at a time, which bounds the memory.
_CHUNK = 2**15
#: A cell is degenerate if it is this flat: its measure, over its diameter to that power.
_FLAT = 1e-10
#: Some programs number each cell either way round. If fewer than this share do, it is a fault.
_FEW_REVERSED = 0.05


@final
@dataclass(frozen=True, eq=False)
class CellMesh:
    """Nodes, joined into cells of one dimension.

    Attributes:
        points: The nodes' positions, of shape (point, coordinate).
        blocks: For each run of cells, its kind, such as `triangle` or `tetra10`, and its nodes, of
            shape (cell, node). Kinds and the order of nodes are VTK's, as meshio gives them.
        tags: For each named part of the boundary, the indices of its nodes.
    """

    points: Floats
    blocks: Sequence[tuple[str, Indices]]
    tags: Mapping[str, Indices] = field(default_factory=dict)

    @classmethod
    def of_array(cls, points: Floats, cells: Indices) -> Self:
        """From cells of shape (cell, node), whose kind follows from their nodes."""
        kinds = {2: "line", 3: "triangle", 4: "quad", 6: "triangle6", 8: "quad8", 9: "quad9"}
        if points.shape[1] == 3:
            kinds |= {4: "tetra", 8: "hexahedron", 10: "tetra10", 20: "hexahedron20"}
        if cells.ndim != 2 or cells.shape[1] not in kinds:
            raise BanachError(
                f"expected cells of shape (cell, node), with {sorted(kinds)} nodes in each, found "
                f"the shape {cells.shape}"
            )
        kind = kinds[cells.shape[1]]
        if points.shape[1] == 3 and len(cells):
            kind = _told_apart(kind, points, cells)
        return cls(points, [(kind, cells)])

    @classmethod
    def structured(cls, points: Floats, shape: Sequence[int]) -> Self:
        """A curvilinear grid of `shape`, whose points are in row-major order."""
        kind = ("line", "quad", "hexahedron")[len(shape) - 1]
        numbers = np.arange(len(points)).reshape(shape)
        steps = [
            (0, 0, 0),
            (1, 0, 0),
            (1, 1, 0),
            (0, 1, 0),
            (0, 0, 1),
            (1, 0, 1),
            (1, 1, 1),
            (0, 1, 1),
        ]
        corners = [
            numbers[
                tuple(slice(step, size - 1 + step) for step, size in zip(each, shape, strict=False))
            ]
            for each in steps[: 2 ** len(shape)]
        ]
        return cls(points, [(kind, np.stack([corner.ravel() for corner in corners], axis=1))])

    @property
    def dimension(self) -> int:
        """1 for a curve, 2 for a plane region or a surface, and 3 for a volume."""
        return reference_cell(self.blocks[0][0]).dimension

    def positions(self, location: Location) -> Floats:
        """Where a field's values sit, of shape (value, coordinate)."""
        return self.points if location == "point" else self._integrals[2]

    def weights(self, location: Location) -> Floats:
        """The length, area or volume that each node or cell stands for.

        The rule is exact for linear functions, and so of second order for smooth ones.
        """
        return self._integrals[0] if location == "point" else self._integrals[1]

    def at_cells(self, values: Floats) -> Floats:
        """Values of shape (point, ...), as each cell's mean over its nodes."""
        return np.concatenate([values[cells].mean(axis=1) for _, _, cells in self.chunks()])

    def at_points(self, values: Floats) -> Floats:
        """Values of shape (cell, ...), as each node's weighted mean over its cells."""
        totals = np.zeros((len(self.points), *values.shape[1:]))
        shares = np.zeros((len(self.points), *[1] * (values.ndim - 1)))
        for first, _, cells in self.chunks():
            sizes = self.weights("cell")[first : first + len(cells)].reshape(-1, *shares.shape[1:])
            np.add.at(totals, cells, (sizes * values[first : first + len(cells)])[:, None])
            np.add.at(shares, cells, sizes[:, None])
        return np.asarray(totals / np.where(shares > 0, shares, 1))

    def chunks(self) -> Iterator[tuple[int, str, Indices]]:
        """Runs of cells of one kind: the number of the first, the kind, and their nodes."""
        first = 0
        for kind, cells in self.blocks:
            for start in range(0, len(cells), _CHUNK):
                yield first + start, kind, cells[start : start + _CHUNK]
            first += len(cells)

    def check(self) -> None:
        """Refuse cells that are degenerate or inverted, or that name a node which is not there."""
        if not self.is_numbered_either_way:
            fault = "is inverted: its nodes run the other way round from the others'"
            _refuse(self._is_reversed, 0, fault)

    @property
    def is_numbered_either_way(self) -> bool:
        """Whether so many cells run the other way round that their order of nodes means nothing."""
        return bool(self._is_reversed.mean() >= _FEW_REVERSED)

    @cached_property
    def _is_reversed(self) -> NDArray[np.bool_]:
        """Whether each cell's orientation is the rarer one. A cell that has none is refused."""
        signs = []
        for first, kind, cells in self.chunks():
            outside = (cells.min(axis=1) < 0) | (cells.max(axis=1) >= len(self.points))
            _refuse(outside, first, f"names a node outside 0 to {len(self.points) - 1}")
            linear = reference_cell(reference_cell(kind).linear)
            corners = self.points[cells[:, : linear.nodes]]
            sizes = measures(corners[:, linear.simplices])
            least = _FLAT * np.ptp(corners, axis=1).max(axis=1) ** self.dimension
            _refuse(~(np.abs(sizes.sum(axis=1)) > least), first, "is degenerate: it has no size")
            twisted = (sizes.min(axis=1) < -least) & (sizes.max(axis=1) > least)
            _refuse(twisted, first, "is inverted: it is twisted or folded")
            signs.append(sizes.sum(axis=1) > 0)
        positive = np.concatenate(signs)
        return np.asarray(positive != (positive.mean() >= 0.5))

    @cached_property
    def _integrals(self) -> tuple[Floats, Floats, Floats]:
        """The nodes' weights, and the cells' sizes and centroids."""
        weights, sizes, centroids = np.zeros(len(self.points)), [], []
        for _, kind, cells in self.chunks():
            simplices = cells[:, reference_cell(kind).simplices]
            corners = self.points[simplices]
            pieces = np.abs(measures(corners))
            np.add.at(
                weights,
                simplices.ravel(),
                np.repeat(pieces / simplices.shape[-1], simplices.shape[-1]),
            )
            sizes.append(pieces.sum(axis=1))
            centroids.append(
                np.einsum("cp,cpnx->cx", pieces, corners)
                / (simplices.shape[-1] * sizes[-1][:, None])
            )
        return weights, np.concatenate(sizes), np.concatenate(centroids)


def measures(corners: Floats) -> Floats:
    """The length, area or volume of simplices of shape (..., corner, coordinate).

    It has the sign of their orientation if they fill their space, and is otherwise positive.
    """
    edges = corners[..., 1:, :] - corners[..., :1, :]
    dimension, coordinates = edges.shape[-2:]
    if dimension == coordinates == 3:
        spanned = np.vecdot(np.cross(edges[..., 0, :], edges[..., 1, :]), edges[..., 2, :])
    elif dimension == coordinates:
        spanned = np.linalg.det(edges)
    else:
        spanned = np.sqrt(np.maximum(np.linalg.det(edges @ edges.mT), 0))
    return np.asarray(spanned / math.factorial(dimension))


def _refuse(is_faulty: NDArray[np.bool_], first: int, fault: str) -> None:
    if is_faulty.any():
        raise BanachError(
            f"cell {first + is_faulty.argmax()} (counting from 0) {fault}",
            hint="repair the mesh, or leave the case out",
        )


def _told_apart(kind: str, points: Floats, cells: Indices) -> str:
    """In three dimensions, four nodes may also be a quadrilateral, and six a wedge."""
    if kind == "tetra":
        # A tetrahedron shares three nodes with a neighbour, and a quadrilateral only two.
        shared = np.isin(cells, cells[0]).sum(axis=1)
        return "quad" if 2 in shared and 3 not in shared else kind
    if kind == "triangle6":
        # A quadratic triangle's last three nodes lie near the middles of its sides.
        corners, others = np.split(points.take(cells[0], axis=0, mode="clip"), 2)
        following = np.roll(corners, -1, axis=0)
        offsets = np.linalg.norm(others - (corners + following) / 2, axis=1)
        perimeter = np.linalg.norm(following - corners, axis=1).sum()
        return "wedge" if offsets.sum() > perimeter / 3 else kind
    return kind
