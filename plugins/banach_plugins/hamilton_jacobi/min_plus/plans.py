"""How finely one run resolves a problem, and what the runs of one problem share."""

import math
from dataclasses import dataclass, replace
from typing import Self, final

import numpy as np

from banach import Grid, RefusalError
from banach.geometry import Floats
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.initial import InitialData
from banach_plugins.hamilton_jacobi.min_plus import survey
from banach_plugins.hamilton_jacobi.min_plus.paths import ConvexForm

#: With no tolerance, the aim is this share of the range of u.
DEFAULT_AIM = 1e-4
_FIRST_NODES = {1: 96, 2: 24, 3: 12}
#: If every control costs the same, softening a corner loses nothing, so it can be wide.
WIDE_SOFTNESS = 1 / 3
_NARROW_SOFTNESS = 1 / 64
_MOST_SUBSTEPS = 256
_MOST_NODES = 2**24


@final
@dataclass(frozen=True)
class Task:
    """A problem, with what a survey of it found.

    Attributes:
        form: The equation, with a convex Hamiltonian.
        initial: The initial data.
        spread: About how much u varies.
        aim: The error to reach.
        limit: On each axis, the largest momentum for which H is known to be convex.
        has_corners: Whether H has corners in p.
        has_equal_costs: Whether all paths have the same action.
    """

    form: ConvexForm
    initial: InitialData
    spread: float
    aim: float
    limit: Floats
    has_corners: bool
    has_equal_costs: bool

    @classmethod
    def of(cls, equation: Equation, initial: InitialData, tolerance: float | None) -> Self:
        """Survey a problem, which is refused unless H is convex or concave."""
        spread = float(np.ptp(initial.at(initial.places()))) + survey.spread_on_walls(
            equation, initial
        )
        # If the data are nearly level, H decides how much u will vary.
        from_energy = survey.spread_of_energy(equation) * equation.time
        if spread <= from_energy / 100:
            spread = from_energy or 1.0
        aim = tolerance or DEFAULT_AIM * spread
        slopes = survey.features_of(initial, aim).slopes
        reach = np.maximum(slopes, spread / survey.lengths_of(equation.domain))
        form, limit = survey.convex_form(equation, reach)
        corners, equal_costs = survey.has_corners(form, reach), survey.has_equal_costs(form, reach)
        return cls(form, initial, spread, aim, limit, corners, equal_costs)

    def reach(self, slopes: Floats, duration: float) -> Floats:
        """How large each momentum may be, a `duration` after u had these slopes."""
        reach = np.maximum(slopes, self.spread / survey.lengths_of(self.initial.domain))
        if self.has_equal_costs:
            return np.asarray(reach)  # only the momentum's direction matters
        if self.form.equation.walls and duration:
            reach = survey.reach_from_walls(self.form, reach, self.spread / duration)
        return np.asarray(reach + duration * survey.largest_forces(self.form, reach))


@final
@dataclass(frozen=True)
class Plan:
    """The resolution of one run.

    Attributes:
        steps: The steps of time. Between two of them, u is held on a grid.
        nodes: That grid's points across the box, on each axis.
        margin: How far that grid goes on beyond each outflow end, as a share of the box.
        density: How dense the fan of momenta is, where 1 is just enough to see every well of u.
        substeps: The Runge–Kutta steps in each step.
        softness: The width of a softened corner of H, as a share of the momenta. Zero for none.
    """

    steps: int
    nodes: int
    margin: float
    density: float
    substeps: int
    softness: float

    @classmethod
    def first(cls, task: Task) -> Self:
        """The coarsest plan that sees every feature of the problem."""
        equation, dimension = task.form.equation, task.initial.domain.dimension
        features = survey.features_of(task.initial, task.aim, task.form.sign)
        reach = task.reach(features.slopes, 0)
        softness = 0.0
        if task.has_corners:
            softness = WIDE_SOFTNESS if task.has_equal_costs else _NARROW_SOFTNESS
        wide = tuple(WIDE_SOFTNESS * reach) if task.has_corners else ()
        steps = survey.stable_steps(task.form, reach, wide)
        if task.has_corners and survey.has_switches(task.form, reach, equation.time / steps):
            raise RefusalError(
                "paths cross a corner of the Hamiltonian, where their control switches abruptly",
                hint="set decoder.method to 'auto' or 'grid'",
            )
        nodes = max(_FIRST_NODES[dimension], math.ceil(1 / features.width))
        return cls(steps, nodes, 0.0, 1.0, 3, softness)

    def finer(self, task: Task, *, flow_error: float, doubt: float) -> Self:
        """The next plan, after a run with these errors from its flow and from beyond its grid.

        It changes everything that can cause an error, so that comparing the two runs shows it.
        """
        steps, substeps, softness = self.steps, self.substeps, self.softness
        if task.has_corners and not task.has_equal_costs:
            softness /= 4
        # One characteristic cannot slide along a wall.
        if task.form.equation.walls and not task.form.has_straight_paths:
            steps *= 2
        if flow_error > task.aim / 10:
            growth = min((20 * flow_error / task.aim) ** (1 / 4), 4) * self.steps / steps
            substeps = min(math.ceil(max(growth, 1) * substeps), _MOST_SUBSTEPS)
        return replace(
            self,
            steps=steps,
            nodes=2 * self.nodes + 1,
            margin=2 * self.margin + 0.25 if doubt > task.aim / 10 else self.margin,
            density=1.3 * self.density,
            substeps=substeps,
            softness=softness,
        )

    def ends(self, task: Task, points: int) -> int:
        """How many searches a run makes, to answer at this many points."""
        if self.steps == 1:
            return points
        return (self.steps - 1) * self.grid(task.form.equation).size + points

    def grid(self, equation: Equation) -> Grid:
        """Where u is held between steps."""
        walls = {(wall.axis, wall.outward) for wall in equation.walls}
        axes, shape = [], []
        for index, axis in enumerate(equation.domain.axes):
            below, above = (
                0 if axis.periodic or (index, outward) in walls else self.margin
                for outward in (-1, 1)
            )
            lower, upper = axis.lower - below * axis.length, axis.upper + above * axis.length
            axes.append(
                Axis(axis.name, lower, upper, axis.periodic, "left" if axis.periodic else "nodes")
            )
            shape.append(round(self.nodes * (1 + below + above)))
        if math.prod(shape) > _MOST_NODES:
            raise RefusalError(
                "the solution has features too narrow to be held on a grid between steps",
                hint="raise data.tolerance, or ask for an earlier time",
            )
        return Grid(Domain(tuple(axes)), tuple(shape))
