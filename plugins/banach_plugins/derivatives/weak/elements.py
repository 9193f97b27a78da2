"""A mesh's linear cells and boundary facets, as arrays that are padded to one shape."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from banach import BanachError
from banach.data import Functions
from banach.errors import suggest
from banach.geometry import CellMesh, reference_cell
from banach.physics import REST, Condition
from banach.spaces import Domain

#: A node that is nearer to a face of the box than this share of the box is on it.
_ON_FACE = 1e-6


class Simplices(NamedTuple):
    """Cells, or facets with the cells that they bound. Padding has the size zero.

    Attributes:
        nodes: Each cell's corners, of shape (simplex, corner). A facet is opposite the first.
        gradients: Of each corner's linear function, of shape (simplex, corner, axis).
        sizes: The length, area or volume of each cell or facet.
    """

    nodes: Any
    gradients: Any
    sizes: Any


class Elements(NamedTuple):
    """One mesh.

    Attributes:
        cells: All cells.
        facets: For each part of the boundary that has conditions, its facets.
        neighbours: For each node, those that share a cell with it, of shape (node, neighbour).
        slots: For each pair of a cell's corners, the second's place among the first's neighbours.
    """

    cells: Simplices
    facets: dict[str, Simplices]
    neighbours: Any
    slots: Any


def elements_of(inputs: Functions, parts: Mapping[str, Sequence[Condition]]) -> Elements:
    """Every sample's elements, with a leading sample axis.

    Args:
        inputs: Functions at the nodes of meshes.
        parts: The conditions on each part of the boundary.
    """
    if inputs.cells is None or (inputs.labels and inputs.labels.location != "point"):
        raise BanachError(
            "the weak form needs values at the nodes of a mesh with cells",
            hint="give mesh files, or `cells` beside the points",
        )
    made: dict[int, Elements] = {}
    for number, mesh in enumerate(inputs.cells):
        if id(mesh) not in made:
            try:
                made[id(mesh)] = _elements(mesh, inputs.mesh.size, inputs.mesh.domain, parts)
            except BanachError as error:
                case = f"sample {number}" if inputs.cases is None else inputs.cases[number]
                error.message = f"in the mesh of {case}, {error.message}"
                raise
    stacked: Elements = jax.tree.map(_stacked, *(made[id(mesh)] for mesh in inputs.cells))
    return stacked


def _stacked(*arrays: NDArray[Any]) -> NDArray[Any]:
    """Padded with zeros if they are sizes, and otherwise with copies, which keep all finite."""
    shape = np.max([array.shape for array in arrays], axis=0)
    padded = [
        np.pad(
            array,
            [(0, gap) for gap in shape - array.shape],
            "edge" if array.ndim > 1 else "constant",
        )
        for array in arrays
    ]
    return np.stack(padded, dtype=np.int32 if arrays[0].dtype.kind == "i" else float)


def _elements(
    mesh: CellMesh, count: int, domain: Domain, parts: Mapping[str, Sequence[Condition]]
) -> Elements:
    nodes = _simplices(mesh, domain.dimension)
    corners = mesh.points[nodes]
    edges = corners[:, 1:] - corners[:, :1]
    if not np.linalg.det(edges).all():
        message = "a cell has corners that coincide or are in line"
        raise BanachError(message, hint="merge nodes that coincide, or mesh it with triangles")
    later = np.linalg.inv(edges).mT
    gradients = np.concatenate([-later.sum(axis=1, keepdims=True), later], axis=1)
    volumes = np.abs(np.linalg.det(edges)) / np.prod(np.arange(1, domain.dimension + 1))
    cells = Simplices(nodes, gradients, volumes)

    pairs, place = np.unique(nodes[:, :, None] * count + nodes[:, None, :], return_inverse=True)
    rows = pairs // count
    columns = np.arange(len(pairs)) - np.searchsorted(rows, rows)
    neighbours = np.zeros((count, columns.max() + 1), int)
    neighbours[rows, columns] = pairs % count
    slots = columns[place].reshape(*nodes.shape, -1)
    return Elements(cells, _by_part(_outer_facets(cells), mesh, domain, parts), neighbours, slots)


def _simplices(mesh: CellMesh, dimension: int) -> NDArray[Any]:
    """The cells as triangles or tetrahedra. Other plane cells and quadratic ones are split."""
    kinds = {kind for kind, _ in mesh.blocks}
    if mesh.dimension != dimension or (dimension == 3 and not kinds <= {"tetra", "tetra10"}):
        raise BanachError(
            f"expected triangles or tetrahedra that fill the domain, found {sorted(kinds)}"
        )
    split = [cells[:, reference_cell(kind).simplices] for kind, cells in mesh.blocks]
    nodes = np.concatenate([each.reshape(-1, dimension + 1) for each in split]).astype(int)
    # Some programs store a triangle as a quadrilateral with a repeated node.
    return nodes[np.diff(np.sort(nodes)).all(axis=1)]


def _outer_facets(cells: Simplices) -> Simplices:
    """The facets that belong to only one cell."""
    count = cells.nodes.shape[1]
    turns = [np.roll(np.arange(count), -first) for first in range(count)]
    nodes = np.concatenate([cells.nodes[:, turn] for turn in turns])
    gradients = np.concatenate([cells.gradients[:, turn] for turn in turns])
    _, first, shared = np.unique(
        np.sort(nodes[:, 1:]), axis=0, return_index=True, return_counts=True
    )
    outer = first[shared == 1]
    # A cell's volume is a facet's area times the height over it, divided by the dimension.
    areas = (count - 1) * np.tile(cells.sizes, count) * np.linalg.norm(gradients[:, 0], axis=1)
    return Simplices(nodes[outer], gradients[outer], areas[outer])


def _by_part(
    facets: Simplices, mesh: CellMesh, domain: Domain, parts: Mapping[str, Sequence[Condition]]
) -> dict[str, Simplices]:
    chosen: dict[str, NDArray[np.bool_]] = {}
    is_left = np.ones(len(facets.sizes), bool)
    for name, (condition, *_) in parts.items():
        if name == REST:
            continue
        is_on_part = np.isin(facets.nodes[:, 1:], _nodes_on(condition, mesh, domain))
        chosen[name] = np.asarray(is_on_part.all(axis=1))
        if not chosen[name].any():
            hint = suggest(name, mesh.tags, "tags")
            raise BanachError(f"no part of the boundary is {name!r}", hint=hint, key=condition.key)
        if not is_left[chosen[name]].all():
            message = f"conflicting conditions: {name} overlaps another part of the boundary"
            raise BanachError(message, hint="name each facet once", key=condition.key)
        is_left &= ~chosen[name]
    if REST in parts:
        chosen[REST] = is_left
    elif is_left.any():
        place = ", ".join(f"{x:.4g}" for x in mesh.points[facets.nodes[is_left.argmax(), 1]])
        raise BanachError(
            f"too few conditions: {is_left.sum()} facets have none, such as one at ({place})",
            hint=f'give all that is left a condition, as in {REST}: "u_n = 0"',
            key=("physics", "conditions"),
        )
    return {name: _among(facets, is_on_it) for name, is_on_it in chosen.items()}


def _among(facets: Simplices, is_chosen: NDArray[np.bool_]) -> Simplices:
    """Some of the facets. If there are none, one of size zero, which padding can copy."""
    if not is_chosen.any():
        return Simplices(facets.nodes[:1], facets.gradients[:1], np.zeros(1))
    return Simplices(*(array[is_chosen] for array in facets))


def _nodes_on(condition: Condition, mesh: CellMesh, domain: Domain) -> NDArray[Any]:
    if condition.axis is None:
        return np.asarray(mesh.tags.get(condition.boundary, ()))
    index = domain.names.index(condition.axis)
    axis = domain.axes[index]
    fractions = (mesh.points[:, index] - axis.lower) / axis.length
    return np.flatnonzero(np.abs(fractions - condition.side) <= _ON_FACE)
