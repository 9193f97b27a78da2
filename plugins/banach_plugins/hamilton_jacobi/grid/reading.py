"""Reads values and gradients off a solution on an even grid."""

import numpy as np
from scipy.ndimage import map_coordinates

from banach import Grid
from banach.geometry import Floats, Mesh
from banach_plugins.hamilton_jacobi.initial import Samples

#: A node is at a kink if the slope changes there by this share of the largest slope, and by this
#: many times as much as at a node nearby.
_KINK_SHARE, _KINK_RATIO = 0.05, 3.0
#: The scheme spreads a kink over about this many cells on each side.
_KINK_CELLS = 2


def values_on(grid: Grid, values: Floats, query: Mesh) -> Floats:
    """Values at a query: those of the nodes if it lies on them, and otherwise a spline's."""
    if isinstance(query, Grid):
        lines = [query.coordinates_along(index) for index in range(len(query.shape))]
        places = _in_cells(grid, lines)
        if all(np.allclose(each, each.round(), rtol=0, atol=1e-9) for each in places):
            nodes = [
                each.round().astype(int) % count
                for each, count in zip(places, grid.shape, strict=True)
            ]
            return values[np.ix_(*nodes)]
    return Samples(grid, values).at(np.asarray(query.coordinates, float))


def linear_at(grid: Grid, values: Floats, points: Floats) -> Floats:
    """Values at points of shape (dimension, ...), by linear interpolation, which cannot overshoot.

    A point beyond an end that is not periodic gets the value at that end.
    """
    places = [
        each if axis.periodic else np.clip(each, 0, count - 1)
        for each, (axis, count) in zip(_in_cells(grid, list(points)), grid.axes, strict=True)
    ]
    return np.asarray(map_coordinates(values, places, order=1, mode="grid-wrap"))


def gradient_of(grid: Grid, values: Floats) -> Floats:
    """∇u at the nodes, of shape (dimension, *grid.shape).

    At a kink it is the gradient on one side. The mean of both sides would steer a path along the
    ridge between two optimal ones.
    """
    slopes, bends = [], np.zeros(grid.shape)
    for index, (axis, count) in enumerate(grid.axes):
        far_left, left, right, far_right = (
            _shifted(grid, values, index, by) for by in (-2, -1, 1, 2)
        )
        spacing = axis.length / axis.cells(count)
        slopes.append((8 * (right - left) - (far_right - far_left)) / (12 * spacing))
        bends += np.abs(left - 2 * values + right) * count
    own = np.stack(slopes)
    lengths = [axis.length for axis in grid.domain.axes]
    largest = max(np.abs(slope).max() * length for slope, length in zip(own, lengths, strict=True))
    gradient, least = own, np.where(bends > _KINK_SHARE * largest, bends / _KINK_RATIO, 0)
    for index, (axis, count) in enumerate(grid.axes):
        for by in (-_KINK_CELLS, _KINK_CELLS):
            nodes = np.arange(count) + by
            nodes = nodes % count if axis.periodic else np.clip(nodes, 1, count - 2)
            there = bends.take(nodes, index)
            gradient = np.where(there < least, own.take(nodes, index + 1), gradient)
            least = np.minimum(there, least)
    return gradient


def _shifted(grid: Grid, values: Floats, index: int, by: int) -> Floats:
    """The values so many nodes further along an axis. Beyond an end they follow a parabola."""
    axis, count = grid.axes[index]
    nodes = np.arange(count) + by
    if axis.periodic:
        return values.take(nodes % count, index)
    inside = np.clip(nodes, 0, count - 1)
    beyond = np.abs(nodes - inside).reshape(
        [-1 if each == index else 1 for each in range(values.ndim)]
    )
    end, second, third = (
        values.take(inside - step * np.sign(nodes - inside), index) for step in range(3)
    )
    return np.asarray(
        end + beyond * (end - second) + beyond * (beyond + 1) / 2 * (end - 2 * second + third)
    )


def _in_cells(grid: Grid, positions: list[Floats]) -> list[Floats]:
    """Positions along each axis, counted in cells from the first node."""
    return [
        (np.asarray(along, float) - axis.lower) / axis.length * axis.cells(count) - axis.offset
        for along, (axis, count) in zip(positions, grid.axes, strict=True)
    ]
