"""The `characteristics` encoder."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge

from banach import BanachError, Count, Encoder, Field, Particles
from banach.components import Claim, Problem, Site
from banach.settings import Positive, Resolution
from banach_plugins.particles.spaces import particles_on

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import EncoderModule

_DEFAULT_POINTS = {1: 256, 2: 128, 3: 48}
_MAX_PARTICLES = 2**24


@final
class Characteristics(Encoder):
    """Starts a particle (x, ∇u₀(x), u₀(x)) at each point of a grid.

    Values and gradients come from one filtered Fourier series, so the input may have any
    resolution, and the two stay consistent.
    """

    kind = "characteristics"
    trainable = False
    physical_units = True

    points: Annotated[Resolution, Ge(8)] | None = None
    """Particles on each axis. By default 256, 128 or 48 in one, two or three dimensions."""
    modes: Count | None = None
    """The highest wavenumber kept on each axis. By default, all that the particles resolve."""
    denoise: bool = True
    """Whether to remove the input's white noise, as its highest wavenumbers show it. Clean inputs,
    narrow features and inputs of under 32 points are left alone."""
    max_loss: Positive = 0.01
    """Refuse an input if its detail above `modes`, or detail as fine as its own grid, anywhere
    exceeds this share of its amplitude, which is half its range."""
    max_noise: Positive = 0.1
    """Refuse an input if its noise anywhere exceeds this share of its range. An input of under
    128 samples is allowed less: a quarter of this at 64, and a sixteenth at 32."""

    def output_type(self, problem: Problem) -> Particles:
        space = problem.input
        if space.channels != 1 or space.form != "grid":
            raise BanachError(f"expected one channel on a grid, found {space}")
        count = self._per_axis(space) ** space.domain.dimension
        if count > _MAX_PARTICLES:
            message = f"{count:,} particles are past the limit of {_MAX_PARTICLES:,}"
            raise BanachError(message, hint="`points` counts each axis", key=("points",))
        return particles_on(space.domain)

    def example_scale(self, problem: Problem) -> float:
        """Particles move by the input's slope, so a steep input would make them cross."""
        shortest = min(axis.length for axis in problem.input.domain.axes)
        return 0.05 * (shortest / math.tau) ** 2

    def claims(self, site: Site[Field, Particles]) -> list[Claim]:
        return ["refinement"] if self.denoise else ["refinement", "affine"]

    def enlargements(self, site: Site[Field, Particles]) -> list[str]:
        return [f"encoder.points={2 * self._per_axis(site.input)}"]

    def build(self, site: Site[Field, Particles], key: PRNGKeyArray) -> EncoderModule:
        from banach import Grid
        from banach_plugins.hamilton_jacobi.encoder.modules import Launch

        labels = Grid.of(site.output.domain, self._per_axis(site.input))
        resolved = (labels.shape[0] - 1) // 2
        modes = min(self.modes or resolved, resolved)
        return Launch(labels, modes, self.denoise, self.max_loss, self.max_noise)

    def _per_axis(self, space: Field) -> int:
        return self.points or _DEFAULT_POINTS[space.domain.dimension]
