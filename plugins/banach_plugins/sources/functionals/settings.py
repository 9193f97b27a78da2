"""Settings of the functionals. If the output has a domain, it is a constant function on it."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Le

from banach import BanachError, Choice, Count, GeneratedSource
from banach.components import Problem
from banach.settings import Positive, Resolution
from banach_plugins.measures.settings import Hypercube, Manifold, Measure

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.geometry import Floats


class _Functional(GeneratedSource):
    if TYPE_CHECKING:  # each declares it, with a default of its own
        inputs: Measure

    resolution: Resolution = 64
    """Points on each axis."""

    @abstractmethod
    def value(self, coefficients: Floats) -> float:
        """The functional's value at the input that has these coefficients."""

    def check(self, problem: Problem) -> None:
        has_channels = problem.input.channels == 1 and problem.output.channels == 1
        if problem.input.form == "scalars" or not has_channels:
            raise BanachError(
                f"expected one channel on a domain in, and one out, found {problem.input} "
                f"and {problem.output}",
                hint="use input: {domain: {x: [0, 2*pi]}, periodic: true}, and no output",
            )
        self.inputs.check(self.resolution, problem.input.domain.dimension)

    def generate(
        self, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
    ) -> tuple[Floats, Floats]:
        import numpy as np

        from banach_plugins.measures.series import sample

        coefficients = self.inputs.coefficients(rng)
        output = np.full((1, *output_grid.shape), self.value(coefficients))
        return sample(coefficients, input_grid)[None], output


@final
class HardFunctional(_Functional):
    """A Cʳ functional on the hypercube, built as in Lanthaler and Stuart's proof of the curse.

    It is 2 + Σ 2^−k(α + 1 + δ)r f_k(y_j : 2^k ≤ j < 2^(k+1)), where f_k puts a bump of random sign
    in each cell of its block's cube. The 2 keeps relative errors finite.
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

    def check(self, problem: Problem) -> None:
        if not isinstance(self.inputs, Hypercube):
            raise BanachError(f"expected a hypercube, found {self.inputs.kind!r}", key=("inputs",))
        super().check(problem)

    def value(self, coefficients: Floats) -> float:
        from banach_plugins.sources.functionals.bumps import on_blocks

        cube = self.inputs
        assert isinstance(cube, Hypercube)
        exponent = (cube.decay + 1 + self.margin) * self.smoothness
        return 2 + on_blocks(coefficients / cube.sides(), exponent, self.cells, self.smoothness)


@final
class LipschitzFunctional(_Functional):
    """A functional that is Lipschitz and no smoother, as the sample-rate theorem's worst case is.

    It is 4 + Σ 2^−k g_k(2^k u) over eight octaves, where each g_k is a fixed random sum of plane
    waves with variance one. A smooth operator, such as Burgers', is learnt much faster.
    """

    kind = "lipschitz-functional"

    inputs: Choice[Measure] = Manifold()
    """The law of the inputs."""

    def value(self, coefficients: Floats) -> float:
        from banach_plugins.sources.functionals.octaves import in_octaves

        return 4 + in_octaves(coefficients)
