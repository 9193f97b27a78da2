"""Settings of the sources of waves, shocks and patterns."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from banach import Symmetry
from banach.settings import Count, NonNegative, Positive, Resolution
from banach_plugins.sources.evolution.base import Evolution
from banach_plugins.symmetries.settings import Reflect, Shift

if TYPE_CHECKING:
    import numpy as np

    from banach.geometry import Floats
    from banach_plugins.sources.evolution.integration import Equation

#: Smooth initial states have waves of up to this many periods in the domain.
_MODES = 5


@final
class BurgersInTime(Evolution):
    """Runs of u_t + u u_x = viscosity × u_xx on a circle, in which shocks form and decay.

    A run starts from random waves of up to five periods. The defaults suit a circle of length 1.
    """

    kind = "burgers-in-time"

    viscosity: Positive = 0.005
    """Smaller values give sharper shocks."""
    amplitude: Positive = 0.5
    """The root mean square of the initial state."""
    interval: Positive = 0.01
    """The time between frames."""
    resolution: Resolution = 128
    """Points on the axis."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        return Shift(), Reflect(negate="both")

    def draw(
        self, rng: np.random.Generator, length: float, dimension: int
    ) -> tuple[Equation, Floats]:
        from banach_plugins.sources.evolution.equations import Burgers
        from banach_plugins.sources.evolution.fields import smooth_field

        field = smooth_field(rng, modes=_MODES, points=self.solver_resolution, dimension=dimension)
        return Burgers(length, self.viscosity), self.amplitude * field[None]


@final
class Kdv(Evolution):
    """Runs of the Korteweg–de Vries equation u_t + 6 u u_x + u_xxx = 0 on a circle.

    A run starts from random waves of up to five periods, which break up into solitons. The
    defaults suit a circle of length 32.
    """

    kind = "kdv"

    amplitude: Positive = 0.4
    """The root mean square of the initial state."""
    interval: Positive = 0.1
    """The time between frames."""
    resolution: Resolution = 128
    """Points on the axis."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        return (Shift(),)

    def draw(
        self, rng: np.random.Generator, length: float, dimension: int
    ) -> tuple[Equation, Floats]:
        from banach_plugins.sources.evolution.equations import KortewegDeVries
        from banach_plugins.sources.evolution.fields import smooth_field

        field = smooth_field(rng, modes=_MODES, points=self.solver_resolution, dimension=dimension)
        return KortewegDeVries(length), self.amplitude * field[None]


@final
class KuramotoSivashinsky(Evolution):
    """Chaotic runs of the Kuramoto–Sivashinsky equation, on a circle or a periodic square.

    On one axis it is u_t + u u_x + u_xx + u_xxxx = 0. On two it is u_t + |∇u|²/2 + Δu + Δ²u = 0,
    with the mean kept at zero. Sides of about 22 or more give chaos, and 64 is usual on one axis.
    Give a grid at least two points for each unit of length.
    """

    kind = "kuramoto-sivashinsky"
    dimensions = (1, 2)

    interval: Positive = 0.5
    """The time between frames."""
    warmup: NonNegative = 50.0
    """The time before the first frame, in which a run reaches its chaotic state."""
    resolution: Resolution = 128
    """Points on each axis."""
    solver_resolution: Resolution = 64
    """The solver's points on each axis. It doubles them where a run needs more."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        # A mirror changes the sign of u on one axis and not on two, so it is not listed.
        return (Shift(),)

    def draw(
        self, rng: np.random.Generator, length: float, dimension: int
    ) -> tuple[Equation, Floats]:
        from banach_plugins.sources.evolution import equations
        from banach_plugins.sources.evolution.fields import smooth_field

        field = smooth_field(rng, modes=_MODES, points=self.solver_resolution, dimension=dimension)
        return equations.KuramotoSivashinsky(length), field[None]


@final
class GrayScott(Evolution):
    """Runs of the Gray–Scott reaction, whose two channels u and v grow into patterns.

    The equations are u_t = D_u Δu − uv² + feed (1 − u) and v_t = D_v Δv + uv² − (feed + kill) v.
    A run starts from u = 1 and v = 0, with a few random spots of u = 1/2 and v = 1/4. The defaults
    suit a periodic square of side 1/2.
    """

    kind = "gray-scott"
    dimensions = (1, 2)
    channels = 2

    diffusivities: tuple[Positive, Positive] = (2e-5, 1e-5)
    """D_u and D_v."""
    feed: Positive = 0.04
    """The rate at which u is supplied."""
    kill: Positive = 0.06
    """The further rate at which v is removed."""
    spots: Count = 4
    """The number of spots in the initial state."""
    interval: Positive = 20.0
    """The time between frames."""
    resolution: Resolution = 64
    """Points on each axis."""
    solver_resolution: Resolution = 64
    """The solver's points on each axis. It doubles them where a run needs more."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        return Shift(), Reflect()

    def draw(
        self, rng: np.random.Generator, length: float, dimension: int
    ) -> tuple[Equation, Floats]:
        import numpy as np

        from banach_plugins.sources.evolution import equations
        from banach_plugins.sources.evolution.fields import spots

        shape = spots(rng, count=self.spots, points=self.solver_resolution, dimension=dimension)
        equation = equations.GrayScott(length, self.diffusivities, self.feed, self.kill)
        return equation, np.stack([1 - shape / 2, shape / 4])
