"""Solves on more and more nodes, until two solutions in a row agree."""

from collections.abc import Sequence
from functools import lru_cache

import jax
import numpy as np

from banach import Grid, RefusalError
from banach.components import Problem
from banach.geometry import Floats
from banach.spaces import Axis
from banach_plugins.measures.random_fields import GridFunction
from banach_plugins.sources.equation.collocation import Collocation
from banach_plugins.sources.equation.evolution import evolve
from banach_plugins.sources.equation.forms import Form, form_of
from banach_plugins.sources.equation.nodes import Nodes
from banach_plugins.sources.equation.steady import settle

#: By the number of axes of space, the nodes on each axis at each level. All are odd.
_LEVELS = {
    0: (1, 1, 1, 1, 1),
    1: (49, 73, 109, 163, 245, 367, 551),
    2: (21, 31, 47, 71, 107, 161, 241, 361),
    3: (13, 19, 29, 43, 65),
}
#: The time stepper's and Newton's tolerance as a share of the whole one.
_SHARE = 1e-2
#: It gives up after this many levels in a row with no solution.
_MOST_FAILURES = 4

_nodes = lru_cache(maxsize=32)(Nodes)  # which keeps their matrices


def solve(problem: Problem, inputs: Sequence[GridFunction], grid: Grid, tolerance: float) -> Floats:
    """The output for one input, of shape (channel, *grid.shape).

    Each level has half as many nodes again on each axis, and shorter steps in time. The result is
    the first level that differs from the one before by at most `tolerance`, in relative L².

    Raises:
        RefusalError: If no level does.
    """
    assert problem.physics is not None
    form = form_of(problem.physics)
    space = [axis for axis in grid.domain.axes if axis.name in form.physics.space]
    previous = sizes = None
    differences: list[float] = []
    failures = 0
    for level, count in enumerate(_LEVELS[len(space)]):
        nodes = tuple(_nodes(axis, count) for axis in space)
        accuracy = tolerance * _SHARE
        with jax.enable_x64(True):
            system = _system(problem, form, nodes, inputs)
            if form.physics.time is None:
                states = settle(system, accuracy)
            else:
                times = grid.coordinates_along(grid.domain.names.index(form.physics.time))
                states = evolve(system, times, accuracy, level, sizes)
        if states is None or not np.isfinite(states).all():
            previous = sizes = None
            failures += 1
            if failures == _MOST_FAILURES:
                break
            continue
        if form.physics.time is not None:
            sizes = np.abs(states).swapaxes(0, 1).reshape(len(form.rows), -1).max(axis=1)
        output = _on_grid(states, form, nodes, grid)
        if previous is not None:
            differences.append(_difference(output, previous))
            if differences[-1] <= tolerance:
                return output
        previous, failures = output, 0
    raise _refusal(differences, tolerance)


def _system(
    problem: Problem, form: Form, nodes: tuple[Nodes, ...], inputs: Sequence[GridFunction]
) -> Collocation:
    axes = {axis.name: axis for axis in problem.output.domain.axes}
    time = axes.get(form.physics.time or "", Axis(""))
    # An input that varies in time is tabulated, the more finely the more nodes there are.
    positions: dict[str, Floats] = {
        time.name: np.linspace(time.lower, time.upper, 4 * nodes[0].count if nodes else 2049)
    }
    positions |= {line.axis.name: line.positions for line in nodes}
    own = problem.input.domain.names
    order = [own.index(name) for name in positions if name in own]
    shape = [len(line) if name in own else 1 for name, line in positions.items()]
    tables = [
        function([positions[name] for name in own]).transpose(order).reshape(shape)
        for function in inputs
    ]
    return Collocation.of(form, nodes, (time.lower, time.upper), tables)


def _on_grid(states: Floats, form: Form, nodes: tuple[Nodes, ...], grid: Grid) -> Floats:
    """The outputs among the rows of the states, interpolated to a grid and in its axes' order."""
    names = list(form.physics.space)
    if form.physics.time is not None:
        states = np.moveaxis(states, 0, -1)
    values = states[[level == 0 for _, level in form.rows]]
    for index, line in enumerate(nodes):
        matrix = line.interpolation(grid.coordinates_along(grid.domain.names.index(names[index])))
        values = np.moveaxis(np.tensordot(matrix, values, (1, index + 1)), 0, index + 1)
    stored = [*names, form.physics.time]
    return values.transpose(0, *(1 + stored.index(name) for name in grid.domain.names))


def _difference(fine: Floats, coarse: Floats) -> float:
    """The relative L² difference, in the channel where it is largest."""
    norms, gaps = (
        np.linalg.norm(each.reshape(len(fine), -1), axis=1) for each in (fine, fine - coarse)
    )
    # A channel that should be zero holds only rounding errors.
    return float(np.max(gaps / np.maximum(norms, 1e-10 * norms.max() + 1e-300)))


def _refusal(differences: list[float], tolerance: float) -> RefusalError:
    if not differences:
        return RefusalError(
            "the solver found no solution",
            hint="it may blow up, or be too stiff for this solver: check the equation's signs, and "
            "that `inputs` keeps each coefficient in range, as with `formula: exp(g)`",
        )
    return RefusalError(
        f"the solver did not converge: two refinements differ by {min(differences):.2g} at best, "
        f"and the tolerance is {tolerance:g}",
        hint="the solution may have a shock, a jump or very fine detail: use smoother inputs or "
        "more diffusion, or raise `tolerance` if such an error will do",
        key=("tolerance",),
    )
