"""Settings of the scattering source."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Literal, final

from annotated_types import Le

from banach import BanachError, Count, GeneratedSource
from banach.components import Problem
from banach.settings import Positive, Resolution

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.geometry import Floats

#: The largest frequency × width. Above it, the solver has under five points to a wavelength.
_WIDEST = 1.5


@final
class Helmholtz(GeneratedSource):
    """Plane waves scattered by Gaussian bumps η, solved by the Lippmann–Schwinger equation.

    The equation is −Δu − (ω² + η) u = 0 in the plane. The medium is η / ω² on the unit square,
    as one channel. The far field has two channels, real and imaginary, and two periodic axes: the
    receiver's direction and the wave's, each one full turn. The medium vanishes at the square's
    edges. So give both spaces the same periodic box, and stages that keep their grid apply.
    """

    kind = "helmholtz"

    resolution: Resolution = 81
    """Points on each axis."""
    direction: Literal["forward", "inverse"] = "forward"
    """From the medium to the far field, or back."""
    frequency: Positive = 18 * math.pi
    """ω, which is 18π by default."""
    width: Annotated[Positive, Le(0.1)] = 0.015
    """Each bump's standard deviation."""
    contrast: Annotated[Positive, Le(1)] = 0.2
    """Each bump's height, as a share of ω²."""
    scatterers: Annotated[Count, Le(20)] = 4
    """The number of bumps."""

    def check(self, problem: Problem) -> None:
        if self.direction == "forward":
            medium, far = problem.input, problem.output
        else:
            medium, far = problem.output, problem.input
        has_unit_sides = all(math.isclose(axis.length, 1) for axis in medium.domain.axes)
        if medium.domain.dimension != 2 or not has_unit_sides or medium.channels != 1:
            raise BanachError(
                f"expected the medium as one channel on a unit square, found {medium}",
                hint="the bundled specs scattering and inverse-scattering show the spaces",
            )
        is_periodic = all(axis.periodic for axis in far.domain.axes)
        if far.domain.dimension != 2 or not is_periodic or far.channels != 2:
            raise BanachError(
                f"expected the far field as two channels on two periodic axes, found {far}",
                hint="give that space `periodic: true` and `channels: [real, imaginary]`",
            )
        if self.frequency * self.width > _WIDEST:
            widest = _WIDEST / self.frequency
            message = f"expected at most {widest:.3g}, or the solver loses accuracy"
            raise BanachError(message, key=("width",))

    def generate(
        self, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
    ) -> tuple[Floats, Floats]:
        from banach_plugins.sources.helmholtz.solver import Medium

        medium = Medium.drawn(rng, self.scatterers, width=self.width, height=self.contrast)
        if self.direction == "forward":
            return medium.sampled(input_grid), medium.far_field(self.frequency, output_grid)
        return medium.far_field(self.frequency, input_grid), medium.sampled(output_grid)
