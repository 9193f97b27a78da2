"""Settings of the Burgers source."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, final

from banach import BanachError, Choice, GeneratedSource, Symmetry
from banach.components import Problem
from banach.settings import Positive
from banach_plugins.measures.settings import Measure
from banach_plugins.symmetries.settings import Reflect, Shift

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.data import Functions
    from banach.geometry import Floats

#: The least viscosity × time / length². Below it, the quadrature no longer resolves the shocks.
_LEAST_DIFFUSION = 1e-5


@final
class Burgers(GeneratedSource):
    """Viscous Burgers flow on a circle, from u(·, 0) to u(·, time), solved by Cole–Hopf.

    The equation is u_t + u u_x = viscosity × u_xx. Initial data are N(0, 625(−Δ + 25)⁻²) on the
    unit circle, with mean zero and 512 frequencies, stretched to the domain. The solution is exact
    up to rounding at every resolution. Both spaces must be one channel on one periodic axis.
    """

    kind = "burgers"

    length: Positive | None = None
    """The circle's length, which must be the domain's. By default it is."""
    viscosity: Positive = 0.1
    """Smaller values give sharper shocks."""
    time: Positive = 1.0
    """When the output is taken."""
    initial: Choice[Measure] | None = None
    """Another law for the initial data. Batches are then not augmented, as that would change it."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        if self.initial is not None:
            return ()
        return Shift(), Reflect(negate="both")

    def check(self, problem: Problem) -> None:
        for space in (problem.input, problem.output):
            on_circle = space.domain.dimension == 1 and space.domain.axes[0].periodic
            same_box = space.domain.same_box(problem.input.domain)
            if not (on_circle and same_box and space.channels == 1):
                raise BanachError(
                    f"expected one channel on one periodic axis, in and out, found {space}",
                    hint="use input: {domain: {x: [0, 2*pi]}, periodic: true}, and no output",
                )
        if self.initial:
            self.initial.check(self.resolution, 1)
        axis = problem.input.domain.axes[0]
        if self.length and not math.isclose(self.length, axis.length, rel_tol=1e-4):
            raise BanachError(
                f"expected the domain's length, {axis.length:g}, found {self.length:g}",
                hint=f"set input.domain.{axis.name} to [0, {self.length:g}] as well",
                key=("length",),
            )
        least = _LEAST_DIFFUSION * axis.length * axis.length / self.time
        if self.viscosity < least:
            message = f"expected at least {least:.3g}, below which the solver loses accuracy"
            raise BanachError(message, key=("viscosity",))

    def generate(
        self, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
    ) -> tuple[Floats, Floats]:
        from banach_plugins.sources.burgers.solver import draw_initial, sample_series, solve

        initial = draw_initial(rng, self.initial)
        length = input_grid.domain.axes[0].length
        # On the unit circle the same flow has less viscosity, and takes less time.
        final = solve(initial, self.viscosity / length, self.time / length, output_grid)
        return sample_series(initial, input_grid)[None], final[None]

    def solve(self, problem: Problem, inputs: Functions) -> Functions:
        from banach_plugins.sources.burgers.solver import solve_sampled

        length = inputs.grid.domain.axes[0].length
        return solve_sampled(inputs, self.viscosity / length, self.time / length)
