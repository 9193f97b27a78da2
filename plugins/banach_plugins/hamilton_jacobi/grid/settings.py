"""The role of a grid solver, and the built-in one."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, final

from banach import Component
from banach.settings import Positive
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.grid.snapshots import Snapshot

if TYPE_CHECKING:
    from banach_plugins.hamilton_jacobi.initial import InitialData


class GridSolver(Component):
    """Solves any Hamilton–Jacobi equation on a grid, and estimates its error."""

    role = "hj-grid-solver"

    @abstractmethod
    def solve(
        self,
        equation: Equation,
        initial: InitialData,
        shape: tuple[int, ...],
        times: Sequence[float],
        tolerance: float | None,
    ) -> list[Snapshot]:
        """The viscosity solution at each time, or else a `RefusalError`.

        Args:
            equation: The equation.
            initial: The initial data.
            shape: The least number of points on each axis.
            times: Rising elapsed times, of which the last is the equation's. The first may be 0.
            tolerance: The error to get below, if the user gave one.
        """


@final
class Weno(GridSolver):
    """Fifth-order WENO with a Lax–Friedrichs Hamiltonian, filtered by the monotone scheme.

    It solves on a grid and on one of half as many cells, and takes their difference as the error.
    It doubles the grid while that error is too large.
    """

    kind = "weno"

    work: Positive = 3e7
    """Without a `data.tolerance`, it aims at 1e-3 of the range of u, but turns to no finer grid
    that would take more than this many nodes × steps."""
    max_work: Positive = 2e9
    """The most nodes × steps on any one grid. A problem that needs more is refused."""

    def solve(
        self,
        equation: Equation,
        initial: InitialData,
        shape: tuple[int, ...],
        times: Sequence[float],
        tolerance: float | None,
    ) -> list[Snapshot]:
        import jax

        from banach_plugins.hamilton_jacobi.grid.refinement import Refinement

        refinement = Refinement(equation, initial, times, tolerance, self.work, self.max_work)
        with jax.enable_x64(True):
            return refinement.solve(shape)
