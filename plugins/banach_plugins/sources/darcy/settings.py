"""Settings of the Darcy source."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le

from banach import BanachError, GeneratedSource, Symmetry
from banach.components import Problem
from banach.settings import CountOrZero, Positive, Resolution
from banach.spaces import Domain
from banach_plugins.symmetries.settings import Reflect, Transpose

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.data import Functions, Pairs
    from banach.geometry import Floats

_MAX_NODES = 2049
_UNSOLVED = 1000
#: The pairs' random streams have lower numbers.
_UNSOLVED_STREAM = 3


@final
class Darcy(GeneratedSource):
    """Darcy flow on the unit square, from the permeability a to the pressure u.

    The equation is −∇·(a∇u) = 1, with u = 0 on the boundary. The permeability takes one of two
    values, by the sign of a field drawn from N(0, (−Δ + 9)⁻²) with zero Neumann conditions. This
    is the benchmark of Li et al. (2021). Both spaces must be one channel on the unit square, with
    `grid: nodes` or `cells`.
    """

    kind = "darcy"

    samples: CountOrZero = 1000
    """The number of pairs for training and validation. With `physics`, which also draws a
    thousand unsolved inputs, it may be 0."""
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
        if not self.samples and not (problem.physics and problem.physics.equations):
            message = "expected at least 1, since the spec has no equations to learn from"
            raise BanachError(message, key=("samples",))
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

    def has_pairs(self) -> bool:
        return self.samples > 0

    def training_pairs(self, problem: Problem) -> Pairs:
        if self.samples:
            return super().training_pairs(problem)
        return self._pairs(problem, "training", 1, (self.resolution,))[:0]

    def calibration_pairs(self, problem: Problem) -> Pairs | None:
        return super().calibration_pairs(problem) if self.samples else None

    def unsolved_inputs(self, problem: Problem) -> Functions:
        import numpy as np

        from banach import Grid
        from banach_plugins.sources.darcy.fields import draw_inputs

        rng = np.random.default_rng([self.seed, _UNSOLVED_STREAM])
        grid = Grid.of(problem.input.domain, self.resolution)
        return draw_inputs(rng, self.permeabilities, grid, _UNSOLVED)

    def solve(self, problem: Problem, inputs: Functions) -> Functions:
        from banach_plugins.sources.darcy.fields import solve_sampled

        return solve_sampled(inputs)


def _is_unit_square(domain: Domain) -> bool:
    """Whether it is [0, 1]² with walls, and with grids that are symmetric about its centre."""
    return domain.dimension == 2 and all(
        axis.lower == 0 and axis.upper == 1 and not axis.periodic and axis.placement != "left"
        for axis in domain.axes
    )
