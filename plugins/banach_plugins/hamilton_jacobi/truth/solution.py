"""The viscosity solution: the least value over all characteristics that end at a point.

A grid of labels only proposes where they start. Each value comes from a characteristic that is
integrated from the exact initial data until it hits its point, so no interpolation error enters.
"""

import math
from collections.abc import Sequence

import numpy as np

from banach import RefusalError
from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.truth import checks
from banach_plugins.hamilton_jacobi.truth.branches import find_branches
from banach_plugins.hamilton_jacobi.truth.shooting import ROUGH, least_values
from banach_plugins.hamilton_jacobi.truth.system import System
from banach_plugins.hamilton_jacobi.truth.trigonometric import Trigonometric

_FIRST_LABELS = {1: 256, 2: 48, 3: 24}
_MAX_LABELS = {1: 2**16, 2: 1024, 3: 128}
_LABELS_PER_WAVE = 3


def solve(
    system: System, initial: Trigonometric, lines: Sequence[Floats], places: Floats
) -> Floats:
    """The solution on a grid, from labels that are doubled until every check passes.

    Args:
        system: The equation.
        initial: The initial data.
        lines: The grid's rising points on each axis, as fractions of the box.
        places: Where H must be examined, as fractions of shape (dimension, place).

    Returns:
        An array with an axis for each of `lines`.

    Raises:
        RefusalError: If it cannot vouch for the solution.
    """
    most = _MAX_LABELS[system.dimension]
    count = max(_FIRST_LABELS[system.dimension], _LABELS_PER_WAVE * initial.degree)
    count = min(count, max(most, 2 * initial.degree + 1))
    while True:
        values = _solve_with(count, system, initial, lines, places)
        if values is not None:
            return values.reshape([len(line) for line in lines])
        if count >= most:
            raise RefusalError(
                f"the reference solution does not converge with {count} characteristics an axis",
                hint="use smoother initial data or an earlier time; H must be smooth, and have "
                "no detail finer than that",
            )
        count = min(2 * count, most)


def _solve_with(
    count: int, system: System, initial: Trigonometric, lines: Sequence[Floats], places: Floats
) -> Floats | None:
    """The flattened solution from `count` labels on each axis, or None if they are too few."""
    dimension = system.dimension
    label_lines = [np.arange(count) / count] * dimension
    slopes = [initial.derivative(axis).on_lines(label_lines) for axis in range(dimension)]
    labels = np.meshgrid(*label_lines, indexing="ij")
    start = np.array([*labels, *slopes, initial.on_lines(label_lines)])
    if not checks.resolves_positions(system, start, places):
        return None

    moved, steps = system.advance(start.reshape(len(start), -1), 1, ROUGH)
    end = moved.reshape(start.shape)
    displacement = end[:dimension] - start[:dimension]
    if not checks.is_smooth(displacement):
        return None

    if not checks.is_convex(system, _momentum_reach(system, start, end), places):
        if checks.ever_crosses(system, start, steps):
            raise RefusalError(
                "characteristics cross, and the Hamiltonian is not convex in p, so they do not "
                "give the viscosity solution",
                hint="choose an earlier data.time or smaller initial data",
            )
        if not (checks.resolves_momenta(system, start) and checks.resolves_momenta(system, end)):
            return None

    momenta = end[dimension:-1]
    changes = [momenta - np.roll(momenta, 1, axis) for axis in range(1, dimension + 1)]
    return least_values(
        system,
        initial,
        find_branches(displacement, lines),
        targets=math.prod(len(line) for line in lines),
        cell=1 / count,
        momentum_step=float(np.abs(changes).max()),
    )


def _momentum_reach(system: System, start: Floats, end: Floats) -> Floats:
    """On each axis, a generous bound on the momenta: those at the ends, plus the force's work."""
    dimension, count = system.dimension, start.shape[1]
    reach = np.zeros(dimension)
    for state in (start, end):
        s, r = np.split(state[:-1].reshape(2 * dimension, -1), 2)
        here = system.action_rate(s, r)
        for axis, step in enumerate(np.eye(dimension)):
            force = count * (system.action_rate(s + step[:, None] / count, r) - here)
            reach[axis] = max(reach[axis], 1.5 * np.abs(r[axis]).max() + np.abs(force).max())
    return reach
