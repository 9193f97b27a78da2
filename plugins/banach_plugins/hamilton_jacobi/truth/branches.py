"""Finds roughly where every characteristic that ends at a target starts.

Each cell of labels is cut into simplices, on which the flow is taken to be linear. That map is
continuous and winds once round the box, so every target lies in an unfolded simplex.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from banach.geometry import Floats

#: How far outside a simplex a target may lie, so that rounding leaves no gap between two.
_SLACK = 1e-9


class Branches(NamedTuple):
    """Guesses, of which a target may have several. Lengths are fractions of the box."""

    #: The index of each one's target in the flattened grid.
    target: NDArray[Any]
    #: That target, moved by whole periods to where the characteristic ends: (branch, dimension).
    goal: Floats
    #: Where the characteristic starts: (branch, dimension).
    label: Floats
    #: The derivative of the label by the end: (branch, dimension, dimension).
    inverse_jacobian: Floats


def find_branches(displacement: Floats, lines: Sequence[Floats]) -> Branches:
    """The branches at each point of a grid.

    Args:
        displacement: How far the label j / n has moved, of shape (dimension, n, ..., n).
        lines: The grid's rising points on each axis, from 0 to 1.
    """
    dimension, count = displacement.shape[:2]
    cells = np.indices(displacement.shape[1:]).reshape(dimension, -1).T

    def end_of(nodes: NDArray[Any]) -> Floats:
        return np.asarray(nodes / count + displacement[:, *(nodes % count).T].T)

    lower = upper = end_of(cells)
    for corner in itertools.product((0, 1), repeat=dimension):
        end = end_of(cells + corner)
        lower, upper = np.minimum(lower, end), np.maximum(upper, end)
    box, target, goal = _targets_in_boxes(lower - _SLACK, upper + _SLACK, lines)
    cells = cells[box]

    found = []
    # A simplex goes from a cell's lowest corner to its highest, along one axis after another.
    for order in itertools.permutations(range(dimension)):
        jacobian = np.empty((len(cells), dimension, dimension))
        node = cells.copy()
        for axis in order:
            before = end_of(node)
            node[:, axis] += 1
            jacobian[:, :, axis] = count * (end_of(node) - before)
        # A characteristic on a reversed fold has passed a caustic, and is never the lowest.
        chosen = np.flatnonzero(np.linalg.det(jacobian) > 0)
        inverse = np.linalg.inv(jacobian[chosen])
        offset = np.einsum("nij,nj->ni", inverse, goal[chosen] - end_of(cells[chosen]))
        falls = np.diff(count * offset[:, order], axis=1, prepend=1, append=0)
        inside = np.all(falls <= _SLACK, axis=1)
        chosen = chosen[inside]
        label = cells[chosen] / count + offset[inside]
        found.append(Branches(target[chosen], goal[chosen], label, inverse[inside]))
    return Branches(*(np.concatenate(parts) for parts in zip(*found, strict=True)))


def _targets_in_boxes(
    lower: Floats, upper: Floats, lines: Sequence[Floats]
) -> tuple[NDArray[Any], NDArray[Any], Floats]:
    """Every pair of a box and a periodic copy of a grid point inside it.

    Returns:
        The index of the box, the flat index of the point, and the copy's position.
    """
    box = np.arange(len(lower))
    target = np.zeros(len(lower), int)
    goal = np.zeros((len(lower), 0))
    for axis, line in enumerate(lines):
        first = _points_below(lower[box, axis], line)
        counts = _points_below(upper[box, axis], line) - first
        pair = np.repeat(np.arange(len(box)), counts)
        rank = np.arange(len(pair)) - (np.cumsum(counts) - counts)[pair]
        laps, index = np.divmod(first[pair] + rank, len(line))
        box = box[pair]
        target = target[pair] * len(line) + index
        goal = np.column_stack([goal[pair], line[index] + laps])
    return box, target, goal


def _points_below(places: Floats, line: Floats) -> NDArray[Any]:
    """How many points of the endlessly repeated `line` lie between its first and each place."""
    laps = np.floor(places - line[0])
    return np.asarray(laps.astype(int) * len(line) + np.searchsorted(line, places - laps))
