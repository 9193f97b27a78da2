"""Finds the facets of a boundary that may be nearest to each of many points."""

from typing import final

import numpy as np
from scipy.spatial import KDTree

from banach.geometry.grids import Floats
from banach.geometry.reference_cells import Indices

#: Each point measures its distance to this many facets.
_CANDIDATES = 6
#: Most searches start far from the boundary, and are twice as fast with large leaves.
_LEAF_SIZE = 64
#: A boundary of more facets than this is first searched coarsely.
_MOST_SEARCHED = 2**15
#: The coarse search keeps one facet in each box of a grid, with this many on its longest side.
_BOXES = 32


@final
class NearFacets:
    """A search among facets, whose cost for each point hardly grows with their number.

    A point far from a fine boundary is almost equally near to very many facets, and a tree must
    visit them all. So such a point first finds the nearest of a few evenly spread facets. It then
    searches round its foot on that facet's plane, which is close to the boundary.

    Args:
        centres: The facets' centres, of shape (facet, coordinate).
        normals: Their unit normals, of the same shape.
    """

    def __init__(self, centres: Floats, normals: Floats) -> None:
        self._centres, self._normals = centres, normals
        self._tree = KDTree(centres, _LEAF_SIZE)
        self._ranks = range(1, min(_CANDIDATES, len(centres)) + 1)
        self._box = np.ptp(centres, axis=0).max() / _BOXES
        self._spread: Indices | None = None
        if len(centres) > _MOST_SEARCHED:
            self._spread = np.unique(np.floor(centres / self._box), axis=0, return_index=True)[1]

    def of(self, positions: Floats) -> Indices:
        """The facets for positions of shape (point, coordinate), of shape (point, candidate)."""
        if self._spread is None:
            return self._searched(positions)
        coarse = KDTree(self._centres[self._spread], _LEAF_SIZE)
        distances, found = coarse.query(positions, workers=-1)
        first = self._spread[found]
        normals = self._normals[first]
        heights = np.vecdot(positions - self._centres[first], normals)
        is_far = distances > 2 * self._box
        feet = positions - heights[:, None] * normals
        candidates = self._searched(np.where(is_far[:, None], feet, positions))
        # Beside a sharp bend, the first facet may be nearer than those at the foot.
        candidates[is_far, -1] = first[is_far]
        return candidates

    def _searched(self, positions: Floats) -> Indices:
        return np.asarray(self._tree.query(positions, self._ranks, workers=-1)[1])
