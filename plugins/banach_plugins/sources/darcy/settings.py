"""Settings of the Darcy source."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le

from banach import BanachError, GeneratedSource, Symmetry
from banach.components import Problem
from banach.settings import Positive, Resolution
from banach.spaces import Domain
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
    values, by the sign of a field drawn from N(0, (−Δ + 9)⁻²) with zero Neumann conditions. This
    is the benchmark of Li et al. (2021). Both spaces must be one channel on the unit square, with
    `grid: nodes` or `cells`.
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
            same_axes = space.domain.names == problem.input.domain.names
            if not (_is_unit_square(space.domain) and same_axes and space.channels == 1):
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


def _is_unit_square(domain: Domain) -> bool:
    """Whether it is [0, 1]² with walls, and with grids that are symmetric about its centre."""
    return domain.dimension == 2 and all(
        axis.lower == 0 and axis.upper == 1 and not axis.periodic and axis.placement != "left"
        for axis in domain.axes
    )
