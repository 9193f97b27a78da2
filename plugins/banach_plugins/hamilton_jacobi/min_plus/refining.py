"""Repeats a run, each time more finely, until two runs agree to the tolerance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from banach import RefusalError
from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.initial import InitialData
from banach_plugins.hamilton_jacobi.min_plus.learned import Learned
from banach_plugins.hamilton_jacobi.min_plus.plans import DEFAULT_AIM, Plan, Task
from banach_plugins.hamilton_jacobi.min_plus.stepping import Run, run

#: With no tolerance, an answer that misses its aim is still given within this share of the range.
_DEFAULT_LIMIT = 0.01
#: The most that a run may cost, in evaluations of H, and how much more for each point asked for.
_MOST_WORK = 5e8
_WORK_FOR_A_POINT = 1e4
#: The share of that for a run which only improves an answer that could be given already.
_OPTIONAL_SHARE = 0.1
_MOST_RUNS = 7
#: Two runs can agree by chance at a few points, so they are compared at this many at least.
_LEAST_POINTS = 128


class Estimate(NamedTuple):
    """Values, an estimate of their largest error, and a few words on how they were found."""

    values: Floats
    error: float
    method: str


def solve(
    equation: Equation,
    initial: InitialData,
    points: Floats,
    tolerance: float | None = None,
    learned: Learned | None = None,
) -> Estimate:
    """The viscosity solution for a Hamiltonian that is convex or concave in p.

    Args:
        equation: The problem, which must not ask for a tube.
        initial: The initial data.
        points: Where the solution is wanted, of shape (dimension, count).
        tolerance: The largest error to accept. By default it aims at 1e-4 of the range of u, and
            accepts 1% of that range beyond the error of the data.
        learned: A network to take each step with, in place of integrating the characteristics.

    Raises:
        RefusalError: If H is neither, or the tolerance cannot be met in about a minute.
    """
    count = points.shape[1]
    with np.errstate(all="ignore"):
        allowed = tolerance and tolerance - initial.error
        task = Task.of(equation, initial, allowed)
        estimate = _refine(task, _with_neighbours(equation, points), allowed, learned)
    return Estimate(estimate.values[:count], estimate.error + initial.error, estimate.method)


def _refine(task: Task, points: Floats, allowed: float | None, learned: Learned | None) -> Estimate:
    plan, flow = Plan.first(task), None
    # A network serves only if its step is short enough, and it knows no corner of H.
    if learned is not None and learned.steps >= plan.steps and not task.has_corners:
        plan, flow = replace(plan, steps=learned.steps), replace(learned, sign=task.form.sign)
    most_work = _MOST_WORK + _WORK_FOR_A_POINT * points.shape[1]
    # A first run is of use only if the second, which is dearer, can follow.
    second = plan.finer(task, flow_error=0, doubt=0)
    growth = 1.5 * second.ends(task, points.shape[1]) / plan.ends(task, points.shape[1])
    latest = run(task, plan, points, most_work / growth, flow)
    # For level data, the task's own spread is only a generous guess.
    given = task.initial.at(task.initial.places())
    spread = max(float(np.ptp(given)), float(np.ptp(latest.values)), task.spread / 10)
    if allowed is None:
        task = replace(task, aim=DEFAULT_AIM * spread)
    acceptable = allowed or _DEFAULT_LIMIT * spread

    best = Estimate(latest.values, np.inf, "")
    for _ in range(_MOST_RUNS - 1):
        plan = plan.finer(task, flow_error=0 if flow else latest.flow_error, doubt=latest.doubt)
        earlier, share = latest, _OPTIONAL_SHARE if best.error <= acceptable else 1
        try:
            latest = run(task, plan, points, share * most_work, flow)
        except RefusalError:
            if best.error == np.inf:
                raise
            break
        change = float(np.abs(latest.values - earlier.values).max())
        # Both runs' searches stop a little short, and perhaps equally.
        error = change + 2 * latest.flow_error + latest.doubt + task.aim / 30
        if error < best.error:
            best = Estimate(latest.values, error, _described(plan, latest, is_learned=bool(flow)))
        # Finer runs mend neither a network nor the data, nor make up for data that are missing.
        fixed = (latest.flow_error if flow else 0) + (latest.doubt if plan.steps == 1 else 0)
        if error <= task.aim or change <= fixed / 10:
            break
        if allowed is None and error <= min(task.initial.error / 10, acceptable):
            break
    if not best.error <= acceptable:
        raise _not_converged(best.error, acceptable, latest)
    return best


def _with_neighbours(equation: Equation, points: Floats) -> Floats:
    """The points, and if they are few, then others near to them."""
    missing = _LEAST_POINTS - points.shape[1]
    if missing <= 0:
        return points
    rng = np.random.default_rng(0)
    others = points[:, np.arange(missing) % points.shape[1]]
    for along, axis in zip(others, equation.domain.axes, strict=True):
        along += axis.length / 50 * rng.uniform(-1, 1, missing)
        if not axis.periodic:
            np.clip(along, axis.lower, axis.upper, out=along)
    return np.hstack([points, others])


def _described(plan: Plan, latest: Run, *, is_learned: bool) -> str:
    text = f"fans of {latest.fan} {'learned ' if is_learned else ''}characteristics"
    if plan.steps > 1:
        text += f", in {plan.steps} steps with {plan.nodes} fans on each axis"
    return text


def _not_converged(error: float, acceptable: float, latest: Run) -> RefusalError:
    if latest.doubt > error / 2:
        return RefusalError(
            f"characteristics enter through an outflow end, and what they bring is uncertain by "
            f"{latest.doubt:.2g}",
            hint="give that end a value in data.boundary, or enlarge the box",
        )
    return RefusalError(
        f"characteristics reach an error of {error:.2g}, and not {acceptable:.2g}",
        hint="raise data.tolerance, or choose an earlier time",
    )
