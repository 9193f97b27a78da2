from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Le

from banach import BanachError, Choice, Count, GeneratedSource, Positive, Problem, Resolution
from banach_plugins.measures import Hypercube, Measure

if TYPE_CHECKING:
    import numpy as np

    from banach import Floats, Grid


@final
class HardFunctional(GeneratedSource):
    """A Cʳ functional on the hypercube, built as in Lanthaler and Stuart's proof of the curse.

    It is 2 + Σ 2^−k(α + 1 + δ)r f_k(y_j : 2^k ≤ j < 2^(k+1)), where f_k puts a bump of random sign
    in each cell of its block's cube. The 2 keeps relative errors finite. An output with a domain
    is that constant function.
    """

    kind = "hard-functional"

    inputs: Choice[Measure] = Hypercube()
    """A `hypercube`. Only whole blocks of its terms count."""
    smoothness: Annotated[Count, Le(8)] = 1
    """The number r of continuous derivatives."""
    margin: Annotated[Positive, Le(8)] = 0.1
    """The theorem's δ."""
    cells: Annotated[Count, Le(64)] = 2
    """Bumps along each coordinate."""
    resolution: Resolution = 64
    """Points on each axis."""

    @property
    def cube(self) -> Hypercube:
        if not isinstance(self.inputs, Hypercube):
            raise BanachError(f"expected a hypercube, found {self.inputs.kind!r}", key=("inputs",))
        return self.inputs

    def check(self, problem: Problem) -> None:
        if not problem.input.domain.axes or (problem.input.channels, problem.output.channels) != (
            1,
            1,
        ):
            raise BanachError(
                f"expected one channel on a domain in, and one out, found {problem.input} "
                f"and {problem.output}",
                hint="use input: {domain: {x: [0, 2*pi]}, periodic: true}, and no output",
            )
        self.cube.check(self.resolution, problem.input.domain.dimension)

    def generate(
        self, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
    ) -> tuple[Floats, Floats]:
        import numpy as np

        from banach_plugins.measures.series import sample
        from banach_plugins.sources.hard_functional.bumps import functional

        coefficients = self.cube.coefficients(rng)
        value = functional(self, coefficients / self.cube.sides())
        return sample(coefficients, input_grid)[None], np.full((1, *output_grid.shape), value)
