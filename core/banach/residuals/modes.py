"""The modes of one axis, in which an equation's linear part is nearly diagonal.

The highest derivative along the axis, with a row for each boundary condition, is a small matrix.
Its left singular vectors are the modes, and its singular values say how strongly each is
differentiated. They come from the very matrices that the residual uses. Sines and cosines would
not do, since they miss what one-sided differences do near a wall.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import NDArray

from banach.geometry.grids import Floats, Grid
from banach.geometry.stencils import lagrange_matrix
from banach.physics.calculus import order
from banach.physics.system import Condition

#: How many points a value on a face is extrapolated from, if the grid has none on it.
_POINTS_FOR_A_FACE = 5


@final
@dataclass(frozen=True)
class Modes:
    """One equation's modes along one axis.

    Attributes:
        analysis: From the residual at the axis's points, and then on each of the `faces`, to the
            modes. It keeps the mean square. Its shape is (mode, point + face).
        wavenumbers: Each mode's, for an axis of length one.
        faces: The conditions that need a row, since they do not simply give a point's value.
    """

    analysis: Floats
    wavenumbers: Floats
    faces: tuple[Condition, ...]


def face_weights(grid: Grid, index: int, side: int) -> Floats:
    """The weights of an axis's points that give a value on its lower or its upper face."""
    fractions = grid.fractions_along(index)
    weights = lagrange_matrix(fractions, np.array([float(side)]), 0, _POINTS_FOR_A_FACE)[0]
    return np.where(abs(weights) > 1e-9, weights, 0)


def spacing_at(grid: Grid, index: int, side: int) -> float:
    """The gap between the two points that are nearest to a face, as a share of the axis."""
    return float(np.diff(grid.fractions_along(index))[-side])


def gives_a_point(condition: Condition, grid: Grid) -> bool:
    """Whether a condition gives the values at some of the grid's own points."""
    if condition.value is None or condition.time_order:
        return False
    fractions = grid.fractions_along(grid.domain.names.index(str(condition.axis)))
    return bool(abs(fractions[-condition.side] - condition.side) < 1e-6)


def modes_along(
    grid: Grid,
    index: int,
    matrix: Callable[[int], Floats],
    conditions: Sequence[Condition],
    *,
    own: int,
    leading: tuple[int, int],
    time: str | None,
) -> Modes:
    """The modes of an equation along one axis.

    Args:
        grid: The output's grid.
        index: Which axis.
        matrix: Gives the derivative of any order along it, for an axis of length one.
        conditions: All of the problem's.
        own: The output channel that the equation decides.
        leading: The channel that it differentiates most along this axis, and that order.
        time: The axis of time, if there is one.
    """
    axis, points = grid.axes[index]
    channel, highest = leading
    on_axis = [each for each in conditions if each.axis == axis.name]
    faces = [each for each in on_axis if each.channel == own and not gives_a_point(each, grid)]

    # The shift tells a mode that is constant along the axis from one that only the faces add.
    shift = 1.0 if time is None else 0.01
    rows = [matrix(highest) + (-1) ** (highest // 2) * shift * np.eye(points)]
    weights = [grid.weights_along(index)]
    for face in faces:
        spacing, lower = spacing_at(grid, index, face.side), order(face.residual, axis.name, own)
        row = face_weights(grid, index, face.side) @ matrix(lower) / spacing ** (highest - lower)
        rows.append(row[None] * (channel == own))
        weights.append(np.array([spacing]))
    roots = np.sqrt(np.concatenate(weights))
    weighted = roots[:, None] * np.concatenate(rows) / roots[:points]

    def not_given(of_channel: int, count: int) -> NDArray[np.intp]:
        given = [each for each in on_axis if each.channel == of_channel]
        ends = [each.side * (points - 1) for each in given if gives_a_point(each, grid)]
        return np.delete(np.arange(count), ends)

    kept = not_given(own, len(roots))
    vectors, values, _ = np.linalg.svd(weighted[np.ix_(kept, not_given(channel, points))])
    # A wall's rows add modes that sit on the wall, and these count as the shortest waves.
    beyond = values[0] if faces and axis.name != time else shift
    values = np.concatenate([values, np.full(len(kept) - len(values), beyond)])
    analysis = np.zeros((len(kept), len(roots)))
    analysis[:, kept] = vectors.T * roots[kept]
    return Modes(analysis, np.maximum(values, shift) ** (1 / max(highest, 1)), tuple(faces))
