"""One run: steps of u(x, t + τ) = min over paths to x of [u(start, t) + action]."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, final

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from banach import RefusalError
from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.initial import InitialData, Samples
from banach_plugins.hamilton_jacobi.min_plus import survey
from banach_plugins.hamilton_jacobi.min_plus.paths import Flow, Integrated, Paths
from banach_plugins.hamilton_jacobi.min_plus.plans import Plan, Task
from banach_plugins.hamilton_jacobi.min_plus.search import minimise

#: A fan reaches this multiple of the largest momentum that is expected.
_OVERSHOOT = 1.2
#: About how many paths a search tries after its scan.
_SEARCH_PATHS = {1: 60, 2: 300, 3: 800}
#: What reading u at a path's start costs, in evaluations of H.
_READING_WORK = 4
#: Where a point needs more paths than this, a grid is the faster method.
_MOST_PATHS = 60_000
_PROBES = 16
_LEAST_FAN = {1: 25, 2: 9, 3: 7}
#: How finely a fan samples the narrowest well, by dimension. A single axis can afford a margin.
_PATHS_IN_A_WELL = {1: 3, 2: 1, 3: 1}


class Run(NamedTuple):
    """The solution at some points, and those of its errors that the run itself can measure."""

    values: Floats
    #: From following the characteristics inexactly.
    flow_error: float
    #: From paths that start where the data are only extrapolated.
    doubt: float
    #: The most characteristics that were scanned at one point.
    fan: int


@final
@dataclass(frozen=True)
class _Fan:
    """The momenta scale × sinh ξ for a lattice of ξ, which are densest at a corner at zero."""

    scale: Floats
    extent: Floats
    count: int
    limit: Floats

    @property
    def lines(self) -> list[Floats]:
        return [np.linspace(-end, end, self.count) for end in self.extent]

    def momenta(self, arguments: Any) -> list[Floats]:
        axes = zip(arguments, self.scale, self.limit, strict=True)
        return [np.clip(scale * np.sinh(each), -limit, limit) for each, scale, limit in axes]


def run(task: Task, plan: Plan, points: Floats, most_work: float, learned: Flow | None) -> Run:
    """Solve by one plan.

    Args:
        task: The problem.
        plan: The resolution.
        points: Where the solution is wanted, of shape (dimension, count).
        most_work: The run is refused if it would cost more evaluations of H than this.
        learned: A flow over one of the plan's steps, to use in place of integration.
    """
    equation = task.form.equation
    duration = equation.time / plan.steps
    work_for_each = most_work / plan.ends(task, points.shape[1])
    data, doubts = task.initial, None
    flow_error, largest_fan = 0.0, 0
    for step in range(1, plan.steps + 1):
        # The last step ends at the points asked for, so a run of one step needs no grid.
        grid = plan.grid(equation) if step < plan.steps else None
        ends = points if grid is None else grid.coordinates.reshape(len(points), -1)
        t = step * duration
        features = survey.features_of(data, task.aim, task.form.sign)
        reach = task.reach(features.slopes, duration)
        softness = tuple(plan.softness * reach) if plan.softness else ()
        exact = Integrated(task.form, duration, plan.substeps, softness)
        flow = learned or exact
        fan = _fan_for(task, plan, flow, features, reach, t, work_for_each)
        accuracy = task.aim / (300 * plan.steps)
        objective = _objective(task, data, flow, fan, ends, t)
        values, arguments = minimise(objective, ends.shape[1], fan.lines, accuracy)
        if not np.isfinite(values).all():
            raise RefusalError(
                "no characteristic could be followed back from one of the points",
                hint="H and the initial data must be finite wherever characteristics come from",
            )

        best = flow.paths(ends, fan.momenta(arguments), t)
        flow_error += _flow_error(best, ends, exact, features.slopes, t)
        doubt = np.where(best.from_wall, 0, _doubt(data, doubts, best.start))
        largest_fan = max(largest_fan, fan.count ** len(points))
        values *= task.form.sign
        if grid is not None:
            data, doubts = Samples(grid, values.reshape(grid.shape)), doubt.reshape(grid.shape)
    return Run(values, flow_error, float(doubt.max()), largest_fan)


def _objective(
    task: Task, data: InitialData, flow: Flow, fan: _Fan, ends: Floats, t: float
) -> Callable[[NDArray[np.intp], Any], Floats]:
    def total_cost(numbers: NDArray[np.intp], arguments: Any) -> Floats:
        paths = flow.paths(ends[:, numbers], fan.momenta(arguments), t)
        earlier = task.form.sign * data.at(paths.start)
        if task.form.equation.walls:
            earlier = np.where(paths.from_wall, 0, earlier)
        total = earlier + paths.cost
        return np.where(np.isfinite(total), total, np.inf)

    return total_cost


def _fan_for(
    task: Task,
    plan: Plan,
    flow: Flow,
    features: survey.Features,
    reach: Floats,
    t: float,
    work_for_each: float,
) -> _Fan:
    """A fan whose paths start so near to each other that no well of u lies between them."""
    equation, dimension = task.form.equation, len(reach)
    ends = survey.probes_of(equation, reach, _PROBES).q
    limit = np.minimum(task.limit, flow.limit)
    # A path from a wall may be short, and then even a fast one is cheap.
    useful = reach if equation.walls else _affordable(task, flow, ends, features, reach, t)
    extent = np.minimum(_OVERSHOOT * useful, limit)
    # A force can make the momenta at the step's end much larger than the slopes at its start.
    if np.any(features.slopes > limit) or np.any(useful > task.limit):
        raise RefusalError(
            "the solution grows steeper than the momenta for which the flow is known to hold",
            hint="H must be convex or concave in p for all momenta that the solution reaches",
        )
    scale = plan.softness * reach if plan.softness else 2 * extent
    fan = _Fan(
        scale, np.arcsinh(extent / scale), int(plan.density * _LEAST_FAN[dimension]) | 1, limit
    )
    lengths = survey.lengths_of(equation.domain).reshape(-1, *[1] * (dimension + 1))
    affordable = min(_MOST_PATHS, work_for_each / (flow.work + _READING_WORK))
    most = max(affordable - _SEARCH_PATHS[dimension], 0) ** (1 / dimension)

    def gaps_over_wells(fan: _Fan) -> float:
        lattice = np.array(np.meshgrid(*fan.lines, indexing="ij"))[..., None]
        starts = flow.paths(ends, fan.momenta(lattice), t).start / lengths
        gaps = [np.abs(np.diff(starts, axis=1 + axis)) for axis in range(dimension)]
        return float(max(np.nan_to_num(gap).max() for gap in gaps) * plan.density / features.width)

    while fan.count <= most:
        excess = gaps_over_wells(fan)
        if excess <= 1:
            # Paths beyond one to a well are a margin, which is taken as far as the work allows.
            wanted = min(math.ceil(_PATHS_IN_A_WELL[dimension] * excess * fan.count), int(most))
            return replace(fan, count=max(fan.count, wanted | 1))
        fan = replace(fan, count=math.ceil(min(1.05 * excess, 4) * fan.count) | 1)
    raise RefusalError(
        "a search among the characteristics would take too long",
        hint="raise data.tolerance, or ask for fewer points or an earlier time",
    )


def _affordable(
    task: Task, flow: Flow, ends: Floats, features: survey.Features, reach: Floats, t: float
) -> Floats:
    """`reach`, less the momenta whose paths cost more than any start could save."""
    shares = 2 ** -np.arange(0, 12, 0.5)
    sizes = np.concatenate([[0], shares, -shares])
    momenta = np.diag(reach)[:, :, None, None] * sizes[:, None]
    costs = np.zeros((*momenta.shape[1:-1], _PROBES)) + flow.paths(ends, momenta, t).cost
    extra = (costs[:, 1:] - costs[:, :1]).reshape(len(reach), 2, len(shares), -1).min(axis=(1, 3))
    too_dear = extra > 2 * max(features.spread, task.spread)
    return np.asarray(reach * np.where(too_dear, shares, 1).min(axis=1))


def _flow_error(paths: Paths, ends: Floats, exact: Integrated, slopes: Floats, t: float) -> float:
    """How far the costs of the best paths are from those of a finer integration."""
    finer = replace(exact, substeps=2 * exact.substeps).paths(ends, paths.end_momentum, t)
    astray = np.where(paths.from_wall, 0, paths.start - finer.start)
    if exact.softness:
        error = np.abs(paths.cost - finer.cost) + slopes @ np.abs(astray)
    else:
        # The best start is where the slope of u is the momentum.
        momenta = np.array(np.broadcast_arrays(*finer.start_momentum))
        error = np.abs(paths.cost - finer.cost + np.sum(momenta * astray, axis=0))
    return float(np.where(paths.from_wall == finer.from_wall, error, 0).max())


def _doubt(data: InitialData, doubts: Floats | None, starts: Floats) -> Floats:
    """The error that each start has from beyond the data's grid, now or in an earlier step."""
    doubt = data.doubt_outside(starts)
    if doubts is None or not doubts.any():
        return doubt
    axes = zip(data.wrapped(starts), data.domain.axes, doubts.shape, strict=True)
    nodes = [(at - axis.lower) / axis.length * axis.cells(count) for at, axis, count in axes]
    return np.asarray(doubt + map_coordinates(doubts, nodes, order=1, mode="nearest"))
