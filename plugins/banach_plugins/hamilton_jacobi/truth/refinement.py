"""Refines the grid scheme until its answer settles."""

from collections.abc import Callable

import jax
import numpy as np
from scipy.ndimage import map_coordinates

from banach import RefusalError
from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.truth.scheme import march

#: The cells across the box on each axis, grid by grid.
_CELLS = {1: (128, 512, 2048), 2: (48, 112, 256)}
#: Refinement stops at the first of these changes, as shares of the range of u, and fails at the
#: second. A change is about the coarser grid's error.
_SETTLED, _UNSETTLED = 1e-4, 2e-2
#: Where characteristics leave through a wall, the scheme has a layer of a few cells.
_WALL_LAYER = 4


def on_finer_grids(
    equation: Equation, initial: Callable[[Floats], Floats], points: Floats, places: Floats
) -> Floats:
    """The solution at `points`, from initial data that can be read anywhere.

    Args:
        equation: The problem.
        initial: Gives u₀ at positions of shape (dimension, ...).
        points: Positions of shape (dimension, count).
        places: Positions at which H may have detail that a grid would miss.

    Raises:
        RefusalError: If it cannot vouch for the solution.
    """
    if equation.domain.dimension not in _CELLS:
        raise RefusalError(
            "the reference solution needs a grid for this problem, which is too slow on three axes",
            hint="use smooth data and a smooth H on a periodic box, and an earlier time",
        )
    margins = _margins(equation, initial, places)
    values, change, spread = None, np.inf, 0.0
    for cells in _CELLS[equation.domain.dimension]:
        lines = _lines(equation, cells, margins)
        start = initial(np.array(np.meshgrid(*lines, indexing="ij")))
        with jax.enable_x64(True):
            end = np.asarray(march(equation, lines, start))
        coarser, values = values, _read(equation, lines, end, points)
        spread = float(np.maximum(np.ptp(initial(points)), np.ptp(values)) or np.abs(values).max())
        if coarser is not None:
            change = np.abs(values - coarser).max() + _unseen(equation, lines, places)
            if change <= _SETTLED * spread:
                break
    if values is None or not change <= _UNSETTLED * spread:
        raise RefusalError(
            f"the reference solution does not converge on a grid of {cells} cells an axis",
            hint="use smoother initial data or an earlier time; H must have no detail finer than "
            "that, and given boundary values must meet the initial data",
        )
    return values


def _margins(equation: Equation, initial: Callable[[Floats], Floats], places: Floats) -> Floats:
    """How far information may come from beyond each end, as (axis, end) in shares of the box."""
    lengths = np.array([axis.length for axis in equation.domain.axes])
    times = np.random.default_rng(0).uniform(0, equation.time, places.shape[1])
    nudges = 1e-6 * np.diag(lengths)[:, :, None]
    p = (initial(places[:, None] + nudges) - initial(places)) / (1e-6 * lengths[:, None])
    step = 1e-6 * (np.abs(p).max(axis=1) + np.abs(p * lengths[:, None]).max() / lengths + 1e-100)
    margins = np.zeros((len(lengths), 2))
    for index, (axis, kick) in enumerate(zip(equation.domain.axes, np.diag(step), strict=True)):
        ahead, behind = (
            equation.energy(places, p + side * kick[:, None], np, times) for side in (1, -1)
        )
        speed = np.nanmax(np.abs(ahead - behind)) / (2 * step[index])
        if not axis.periodic:
            # Whole quarters, so that most samples share a compiled grid.
            margins[index] = min(np.ceil(4.8 * speed * equation.time / axis.length + 0.01) / 4, 2)
    for wall in equation.walls:
        margins[wall.axis, int(wall.outward > 0)] = 0
    return margins


def _lines(equation: Equation, cells: int, margins: Floats) -> list[Floats]:
    lines: list[Floats] = []
    for axis, margin in zip(equation.domain.axes, margins, strict=True):
        below, above = np.round(cells * margin).astype(int)
        nodes = np.arange(-below, cells + above + (not axis.periodic))
        lines.append(axis.lower + axis.length / cells * nodes)
    return lines


def _read(equation: Equation, lines: list[Floats], values: Floats, points: Floats) -> Floats:
    """Cubic interpolation. Next to a wall, the values go on along a straight line from inside."""
    values = values.copy()
    for wall in equation.walls:
        inward = np.moveaxis(values, wall.axis, 0)[:: -wall.outward]
        slope = (inward[2 * _WALL_LAYER] - inward[_WALL_LAYER]) / _WALL_LAYER
        for node in range(_WALL_LAYER):
            inward[node] = inward[_WALL_LAYER] - (_WALL_LAYER - node) * slope
    for index, axis in enumerate(equation.domain.axes):
        values = continued(values, index, axis.periodic, _WALL_LAYER * 4)
    nodes = [(at - line[0]) / (line[1] - line[0]) for at, line in zip(points, lines, strict=True)]
    return np.asarray(map_coordinates(values, np.array(nodes) + _WALL_LAYER * 4, order=3))


def continued(values: Floats, axis: int, periodic: bool, count: int) -> Floats:
    """Values with `count` more at each end of one axis, which repeat or else keep the slope."""
    margins = [(0, 0)] * values.ndim
    margins[axis] = (count, count)
    if periodic:
        return np.pad(values, margins, mode="wrap")
    return np.pad(values, margins, mode="reflect", reflect_type="odd")


def _unseen(equation: Equation, lines: list[Floats], places: Floats) -> float:
    """How much a well of H that is narrower than a cell could change the solution."""
    at_rest, t = np.zeros_like(places), equation.time / 2
    unseen = 0.0
    for cell in np.diag([0.618 * (line[1] - line[0]) for line in lines]):
        nearby = [places + offset * cell[:, None] for offset in range(-2, 3)]
        energies = [equation.energy(q, at_rest, np, t) + at_rest[0] for q in nearby]
        unseen += np.nanmax(np.abs(np.diff(energies, 4, axis=0))) / 6
    return equation.time * unseen
