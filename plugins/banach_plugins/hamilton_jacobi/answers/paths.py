"""Optimal paths, which follow the gradient of the solution through its snapshots in time."""

import math
from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach import PointSet, RefusalError
from banach.geometry import Floats
from banach.operator import Paths
from banach_plugins.hamilton_jacobi.answers.on_grid import OnGrid
from banach_plugins.hamilton_jacobi.control.game import Game
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.grid.reading import gradient_of, linear_at
from banach_plugins.hamilton_jacobi.grid.snapshots import ACCEPTED, Snapshot

_SNAPSHOTS = 32
#: The steps of a path between two snapshots.
_STEPS = 8


def optimal_paths(problem: OnGrid, game: Game | None, starts: Floats) -> Paths:
    """The path from each point, at the equation's last time, to where the initial data hold.

    Along it, x′ = −∇ₚH(x, ∇u). Its `cost` is the running cost so far plus the initial data at the
    point, and so ends at the value u of its start. How far it misses u is part of the estimate.

    Args:
        problem: The equation and its solver.
        game: The control system, if there is one, whose inputs are then given too.
        starts: Of shape (dimension, path).
    """
    equation = problem.equation
    if equation.walls or (equation.tube and not equation.backward):
        raise RefusalError(
            "there are no paths with given boundary values, or in a tube that runs forward",
            hint="leave out data.boundary or data.tube",
        )
    snapshots = problem.snapshots(np.linspace(0, equation.time, _SNAPSHOTS + 1).tolist())
    solution = problem.solution(snapshots[-1], PointSet.equally_weighted(equation.domain, starts))
    waits = _waits(equation, snapshots, starts)
    states, momenta, running = _followed(equation, snapshots, starts, waits)
    steps = np.arange(states.shape[-1])
    costs = running + problem.initial.at(states)
    last = len(steps) - 1 - waits
    if equation.tube:
        last = np.where(steps <= last[:, None], costs, np.inf).argmin(axis=1)
    is_on = steps <= last[:, None]
    _check_in_box(equation, snapshots[-1], states[:, is_on])

    misses = np.abs(costs[np.arange(len(last)), last] - solution.values)
    errors = solution.error + misses
    if misses.max() > max(2 * np.max(solution.error), ACCEPTED * np.ptp(snapshots[-1].values)):
        raise RefusalError(
            f"path {misses.argmax()} ends with a cost that misses its value by {misses.max():.2g}",
            hint="solve on a finer grid, with a lower data.tolerance",
        )
    sign = -1 if equation.backward else 1
    clock = equation.start + sign * equation.time * (1 - steps / steps[-1])
    columns = {"time": clock} | dict(zip(equation.domain.names, states, strict=True))
    if game is not None:
        columns |= game.best_inputs(states, momenta, clock)
    columns["cost"] = costs
    return Paths(
        {name: np.where(is_on, column, np.nan) for name, column in columns.items()},
        {"method": solution.method, "error_estimate": float(errors.max())},
        solution.warning,
    )


def _waits(equation: Equation, snapshots: list[Snapshot], starts: Floats) -> np.ndarray:
    """For each path, the steps that it can spare and still do its best.

    In a tube, u is flat where there is time to spare, and gives no direction. If H does not depend
    on time, the path follows the first snapshot that has its value, and so arrives soonest.
    """
    if not equation.tube or equation.depends_on_time:
        return np.zeros(starts.shape[1], int)
    values = np.stack([linear_at(each.grid, each.values, starts) for each in snapshots])
    first = np.argmax(values <= values[-1] + snapshots[-1].error / 10, axis=0)
    return np.asarray(_STEPS * (_SNAPSHOTS - first))


def _followed(
    equation: Equation, snapshots: list[Snapshot], starts: Floats, waits: np.ndarray
) -> tuple[Floats, Floats, Floats]:
    """The states, ∇u and the running cost so far, each with the last axes (path, step)."""
    grid, count = snapshots[0].grid, _SNAPSHOTS * _STEPS
    length = equation.time / count
    states, momenta = np.zeros((2, *starts.shape, count + 1))
    running = np.zeros(states.shape[1:])
    state, cost = starts.copy(), np.zeros(len(waits))

    @lru_cache(maxsize=3)
    def on_nodes(snapshot: int) -> Floats:
        return gradient_of(grid, snapshots[snapshot].values)

    def gradient(points: Floats, step: float) -> Floats:
        """∇u after so many steps, between the snapshots on either side."""
        place = max(count - step, 0) / _STEPS
        earlier = max(math.ceil(place) - 1, 0)
        before, after = (
            np.stack([linear_at(grid, slope, points) for slope in on_nodes(snapshot)])
            for snapshot in (earlier, earlier + 1)
        )
        return np.asarray(before + (place - earlier) * (after - before))

    for step in range(count + 1):
        (moving,) = np.nonzero(waits <= step)
        elapsed = equation.time - step * length
        momentum = gradient(state, step)
        own = step - waits[moving]
        states[:, moving, own], momenta[:, moving, own] = state[:, moving], momentum[:, moving]
        running[moving, own] = cost[moving]
        # The midpoint rule.
        middle = state - length / 2 * _rates(equation, state, momentum, elapsed)[0]
        velocity, rate = _rates(
            equation, middle, gradient(middle, step + 0.5), elapsed - length / 2
        )
        state[:, moving] -= length * velocity[:, moving]
        cost[moving] += length * rate[moving]
    return states, momenta, running


def _rates(equation: Equation, q: Floats, p: Floats, time: float) -> tuple[Floats, Floats]:
    """∇ₚH and the running cost p·∇ₚH − H."""
    with jax.enable_x64(True):
        rates: tuple[Floats, Floats] = jax.device_get(_compiled_rates(equation, q, p, time))
    return rates


@partial(jax.jit, static_argnums=0)
def _compiled_rates(equation: Equation, q: Array, p: Array, time: Array) -> tuple[Array, Array]:
    energy, pull_back = jax.vjp(
        lambda at: jnp.zeros_like(q[0]) + equation.energy(q, at, jnp, time), p
    )
    velocity = jnp.nan_to_num(pull_back(jnp.ones_like(energy))[0])
    return velocity, jnp.sum(p * velocity, axis=0) - energy


def _check_in_box(equation: Equation, snapshot: Snapshot, states: Floats) -> None:
    for along, axis, count in zip(states, equation.domain.axes, snapshot.grid.shape, strict=True):
        beyond = np.abs(along - (axis.lower + axis.upper) / 2) - axis.length / 2
        if not axis.periodic and beyond.max() > axis.length / count:
            raise RefusalError(
                f"a path leaves the box along {axis.name}, where the solution is not known",
                hint="enlarge the box, or start further from its ends",
            )
