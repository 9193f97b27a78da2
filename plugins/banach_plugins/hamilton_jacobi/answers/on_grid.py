"""The grid solver as a method: from its snapshots to a solution at any points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from banach import RefusalError
from banach.geometry import Floats, Mesh
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.grid.reading import gradient_of, linear_at, values_on
from banach_plugins.hamilton_jacobi.grid.settings import GridSolver
from banach_plugins.hamilton_jacobi.grid.snapshots import ACCEPTED, Snapshot
from banach_plugins.hamilton_jacobi.initial import InitialData
from banach_plugins.hamilton_jacobi.solution import Solution, UnusableDataError


@final
@dataclass(frozen=True)
class OnGrid:
    """A problem for a grid solver. `GridSolver.solve` describes most of the attributes.

    Attributes:
        is_of_sets: Whether u stands for a reachable set. Its paths nearly always leave the box
            somewhere, far from the set, so that is reported and not refused.
    """

    solver: GridSolver
    equation: Equation
    initial: InitialData
    shape: tuple[int, ...]
    tolerance: float | None
    is_of_sets: bool

    def snapshots(self, times: Sequence[float]) -> list[Snapshot]:
        """The solution at rising elapsed times, of which the last is the equation's."""
        return self.solver.solve(self.equation, self.initial, self.shape, times, self.tolerance)

    def solution(self, snapshot: Snapshot, query: Mesh, with_gradient: bool = False) -> Solution:
        """One snapshot, read at a query.

        Raises:
            RefusalError: If the values there depend too much on what lies beyond the box.
        """
        grid, points = snapshot.grid, np.asarray(query.coordinates, float)
        self._check_inside(points)
        doubt = linear_at(grid, snapshot.doubt, points)
        gradient = None
        if with_gradient:
            slopes = gradient_of(grid, snapshot.values)
            # A spline would ring at a kink, where the gradient jumps.
            gradient = np.stack([linear_at(grid, slope, points) for slope in slopes])
        return Solution(
            values_on(grid, snapshot.values, query),
            snapshot.error + doubt,
            f"grid, {self.solver.kind} on {grid}",
            gradient,
            self._warning(snapshot, doubt),
        )

    def _check_inside(self, points: Floats) -> None:
        for along, axis in zip(points, self.equation.domain.axes, strict=True):
            beyond = np.abs(along - (axis.lower + axis.upper) / 2) - axis.length / 2
            if not axis.periodic and beyond.max() > 1e-6 * axis.length:
                message = f"a point lies outside the box, which has {axis}"
                raise UnusableDataError(message, hint="ask only for points in the box")

    def _warning(self, snapshot: Snapshot, doubt: Floats) -> str:
        spread = float(np.ptp(snapshot.values))
        accepted = ACCEPTED * spread if self.tolerance is None else self.tolerance - snapshot.error
        if doubt.max() > accepted and (self.tolerance is not None or not self.is_of_sets):
            raise RefusalError(
                f"the solution at {np.mean(doubt > accepted):.0%} of the points depends on u "
                f"beyond the box, which is not known: they may be off by {doubt.max():.2g}",
                hint="give u where it flows in, under data.boundary; or enlarge the box, and ask "
                "for points away from its ends",
            )
        in_doubt = doubt > max(snapshot.error, 1e-3 * spread)
        if not in_doubt.any():
            return ""
        elsewhere = snapshot.error + doubt.max(where=~in_doubt, initial=0)
        return (
            f"At {in_doubt.mean():.0%} of the points, the solution depends on u beyond the box. "
            f"At the others, the error estimate is {elsewhere:.2g}. "
            "The further result `error` gives it at each point; a larger box lowers it."
        )
