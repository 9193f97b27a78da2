from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le

from banach import BanachError, GeneratedSource, Symmetry
from banach.components import Problem
from banach.settings import Positive, Resolution
from banach_plugins.symmetries.settings import Reflect, Transpose

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.data import Functions
    from banach.geometry import Floats

_MAX_NODES = 2049


@final
class Darcy(GeneratedSource):
    """Darcy flow on the unit square, from the permeability a to the pressure u.

    The equation is −∇·(a∇u) = 1, with u = 0 on the boundary. The permeability takes one of two
    values, by the sign of a field drawn from N(0, (−Δ + 9)⁻²) with zero Neumann conditions.
    """

    kind = "darcy"

    resolution: Resolution = 85
    """Points on each axis."""
    solver_resolution: Annotated[Resolution, Ge(5), Le(_MAX_NODES)] = 421
    """Nodes on each axis of the five-point solve that every coarser resolution samples.
    A finer resolution is solved on its own nodes."""
    permeabilities: tuple[Positive, Positive] = (3.0, 12.0)
    """The value where the random field is negative, and the value elsewhere."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        return Transpose(), Reflect()

    def check(self, problem: Problem) -> None:
        for space in (problem.input, problem.output):
            axes = [
                (a.lower, a.upper, a.periodic, a.placement != "left") for a in space.domain.axes
            ]
            names = problem.input.domain.names
            if (
                axes != [(0, 1, False, True)] * 2
                or space.channels != 1
                or space.domain.names != names
            ):
                raise BanachError(
                    f"expected one channel on the unit square's nodes or cells, found {space}",
                    hint="use input: {domain: {x: [0, 1], y: [0, 1]}}, and no output",
                )

    def generate(
        self, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
    ) -> tuple[Floats, Floats]:
        from banach_plugins.sources.darcy.fields import draw_pair

        nodes = max(self.solver_resolution, *output_grid.shape)
        if nodes > _MAX_NODES:
            raise BanachError(f"the solver takes at most {_MAX_NODES} points on each axis")
        return draw_pair(rng, self.permeabilities, nodes, input_grid, output_grid)

    def solve(self, problem: Problem, inputs: Functions) -> Functions:
        from banach_plugins.sources.darcy.fields import solve_sampled

        return solve_sampled(inputs)
