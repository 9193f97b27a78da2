"""Finds whether all the meshes of a set of pairs are one mesh, deformed."""

import numpy as np

from banach.data.pairs import Pairs
from banach.geometry.cells import CellMesh
from banach.geometry.point_sets import PointSet


def shared_nodes(pairs: Pairs) -> PointSet | None:
    """The first pair's points, if point `i` is the same node in every input and every output.

    It is if all pairs have the very same points, or have meshes with the same cells. Bare clouds
    that differ do not say which of their points belong together.
    """
    mesh, cells = pairs.inputs.mesh, pairs.inputs.cells
    if not (isinstance(mesh, PointSet) and len(pairs) and mesh.coincides_with(pairs.outputs.mesh)):
        return None
    if not mesh.per_sample:
        return mesh if mesh.is_fixed else None
    if cells is None or not all(_have_same_cells(cells[0], other) for other in cells):
        return None
    first = mesh.of_sample(0)
    only_padding_is_absent = (mesh.mask == (np.arange(mesh.size) < first.size)).all()
    return first if only_padding_is_absent else None


def _have_same_cells(first: CellMesh, second: CellMesh) -> bool:
    return len(first.blocks) == len(second.blocks) and all(
        kind == other_kind and np.array_equal(cells, other_cells)
        for (kind, cells), (other_kind, other_cells) in zip(
            first.blocks, second.blocks, strict=True
        )
    )
