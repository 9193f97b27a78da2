"""Settings of the sources of forced incompressible flow on a periodic square."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, final

from banach import BanachError, Symmetry
from banach.components import Problem
from banach.settings import Count, NonNegative, Positive, Resolution
from banach.spaces import Stepping
from banach_plugins.sources.evolution.base import Evolution
from banach_plugins.symmetries.motions import Glide, ShiftAlong

if TYPE_CHECKING:
    import numpy as np

    from banach.geometry import Floats
    from banach_plugins.sources.evolution.integration import Equation


@final
class Kolmogorov(Evolution):
    """The vorticity of Kolmogorov flow, with a viscosity for each run as a parameter.

    The equation is ω_t + u·∇ω = viscosity × Δω − drag × ω − k cos(ky), which the force sin(ky)
    along x drives. The defaults suit a square of side 2π, on which k is `waves`.
    """

    kind = "kolmogorov"
    dimensions = (2,)
    tolerance = 0.05

    viscosity: tuple[Positive, Positive] = (0.015, 0.05)
    """The range from which each run's viscosity is drawn evenly."""
    drag: NonNegative = 0.1
    """The rate of the damping that keeps energy from piling up in the largest eddies."""
    waves: Count = 4
    """The forcing's periods along the second axis."""
    interval: Positive = 0.25
    """The time between frames."""
    warmup: NonNegative = 10.0
    """The time before the first frame, in which a run forgets how it was started."""
    frames: Count = 70
    """The number of states in a run."""
    resolution: Resolution = 32
    """Points on each axis."""
    solver_resolution: Resolution = 64
    """The solver's points on each axis. It doubles them where a run needs more."""

    def stepping(self) -> Stepping:
        return Stepping(self.history, parameters=("viscosity",))

    def parameters_of(self, equation: Any) -> tuple[float, ...]:
        return (equation.viscosity,)

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        # A mirror changes the vorticity's sign, and half a period changes the forcing's.
        half_period = (0, 0.5 / self.waves)
        return (
            ShiftAlong(direction=(1, 0)),
            ShiftAlong(direction=(0, 1), stops=self.waves),
            Glide(reflect=(True, False), shift=half_period, negate=True),
            Glide(reflect=(False, True), shift=half_period, negate=True),
        )

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.viscosity[0] > self.viscosity[1]:
            message = f"expected the lower end first, found {list(self.viscosity)}"
            raise BanachError(message, key=("viscosity",))
        if 8 * self.waves > self.solver_resolution:
            message = f"expected at least {8 * self.waves}, which is 8 for each of the `waves`"
            raise BanachError(message, key=("solver_resolution",))

    def draw(
        self, rng: np.random.Generator, length: float, dimension: int
    ) -> tuple[Equation, Floats]:
        from banach_plugins.sources.evolution.fields import smooth_field
        from banach_plugins.sources.evolution.vorticity import Vorticity

        viscosity = float(rng.uniform(*self.viscosity))
        wavenumber = 2 * math.pi * self.waves / length
        equation = Vorticity(length, viscosity, self.drag, (0, self.waves), -wavenumber, 0.0)
        field = smooth_field(rng, modes=5, points=self.solver_resolution, dimension=dimension)
        return equation, 2 * field[None]


@final
class NavierStokes(Evolution):
    """The Navier–Stokes benchmark of Li et al. (2021): vorticity on the unit torus.

    The equation is ω_t + u·∇ω = viscosity × Δω + 0.1 (sin + cos)(2π(x + y)), from Gaussian initial
    data with the amplitudes √2 · 7^1.5 (4π²k² + 49)^−1.25. The frames are at the times 1, 2, ...
    The published runs were solved on 256² points by a scheme of low order, from other draws.
    """

    kind = "navier-stokes"
    dimensions = (2,)
    tolerance = math.inf  # like the published data, it is solved on one grid

    viscosity: Positive = 1e-5
    """The benchmark also has forms with 1e-4 and 1e-3."""
    interval: Positive = 1.0
    """The time between frames."""
    warmup: NonNegative = 1.0
    """The time before the first frame."""
    samples: Count = 1000
    """The number of runs for training and validation."""
    test_samples: Count = 200
    """The number of further runs for testing."""
    calibration_samples: Count = 40
    """The number of further runs on which intervals are calibrated."""
    frames: Count = 20
    """The number of states in a run."""
    resolution: Resolution = 64
    """Points on each axis."""
    solver_resolution: Resolution = 128
    """The solver's points on each axis. 256, as published, takes about eight times as long."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        # The forcing is a sine of x + y + 1/8. A swap of the axes changes the vorticity's sign.
        return (
            ShiftAlong(direction=(1, -1)),
            Glide(transpose=True, shift=(0.5, 0), negate=True),
            Glide(reflect=(True, True), shift=(0.25, 0)),
        )

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not math.isclose(problem.output.domain.axes[0].length, 1):
            raise BanachError(
                f"expected the unit square, found {problem.output.domain}",
                hint="use input: {domain: {x: [0, 1], y: [0, 1]}, periodic: true}",
            )
        if self.solver_resolution < 128:
            message = f"expected at least 128, found {self.solver_resolution}"
            raise BanachError(message, key=("solver_resolution",))

    def draw(
        self, rng: np.random.Generator, length: float, dimension: int
    ) -> tuple[Equation, Floats]:
        from banach_plugins.sources.evolution.fields import gaussian_field
        from banach_plugins.sources.evolution.vorticity import Vorticity

        def amplitude(lengths: Floats) -> Floats:
            return math.sqrt(2) * 7**1.5 * (4 * math.pi**2 * lengths**2 + 49) ** -1.25

        field = gaussian_field(
            rng, amplitude, modes=127, points=self.solver_resolution, dimension=dimension
        )
        return Vorticity(length, self.viscosity, 0.0, (1, 1), 0.1, 0.1), field[None]
