"""Settings of the elasticity source."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal, final

from annotated_types import Le

from banach import BanachError, Count, Source, Symmetry
from banach.components import Problem
from banach.settings import Seed, SpecPath
from banach.spaces import Domain, Layout
from banach_plugins.symmetries.settings import Reflect

if TYPE_CHECKING:
    from banach.data import Pairs

_MOST_SAMPLES = 100_000
_MOST_CALIBRATION_SAMPLES = 200
_SPACES = (
    "use input: {domain: {x: [0, 1], y: [0, 1]}, channels: 0, features: [neighbours]} "
    "and output: {channels: [von_mises]}"
)


@final
class Elasticity(Source):
    """A unit square with a hole, from its shape to the von Mises stress (Li et al., 2023).

    The bottom is clamped, and the top is pulled by the traction (0, 100). The material is linear,
    in plane stress, with Poisson's ratio ½. The hole about (0.5, 0.5) has the radius
    `0.2 + 0.2 / (1 + exp w(a))`, where `w` is a Fourier series in the angle with ten coefficients.

    Each sample is a bare cloud: the 972 Gauss points of its 108 quadratic elements, in random
    order. All points count the same, as they do in the Elasticity benchmark. The input has no
    channels of its own, and may have `features`.
    """

    kind = "elasticity"

    samples: Annotated[Count, Le(_MOST_SAMPLES)] = 1000
    """The number of plates for training and validation."""
    test_samples: Annotated[Count, Le(_MOST_SAMPLES)] = 200
    """The number of further plates for testing."""
    shapes: SpecPath | None = None
    """A file with each hole's coefficients, as an array of shape (hole, 10). Its first rows train
    and its last rows test. By default the coefficients are drawn from N(0, 16²)."""
    seed: Seed = 0
    """Decides the holes that are drawn, and the order of each plate's points."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        return (Reflect(axes=("x",)),)

    def layouts(self) -> tuple[Layout, Layout]:
        return "points", "points"

    def point_weights(self) -> Literal["equal"]:
        return "equal"

    def check(self, problem: Problem) -> None:
        for space in (problem.input, problem.output):
            if not _is_unit_square(space.domain):
                message = f"expected the unit square in x and y, found {space.domain}"
                raise BanachError(message, hint=_SPACES)
        given = problem.input.channels - len(problem.input.feature_names)
        if given or problem.input.tags or problem.output.channels != 1:
            raise BanachError(
                "expected the bare shape as the only input, and one output channel", hint=_SPACES
            )

    def training_pairs(self, problem: Problem) -> Pairs:
        return self._pairs(problem, "training", self.samples)

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> Pairs:
        if resolution is not None:
            message = "the plates are solved on one mesh, so there is no other resolution"
            raise BanachError(message, hint="leave the resolution out")
        return self._pairs(problem, "test", self.test_samples)

    def calibration_pairs(self, problem: Problem) -> Pairs | None:
        if self.shapes is not None:  # holes that are drawn might be unlike those of the file
            return None
        count = min(self.samples // 2 + 1, _MOST_CALIBRATION_SAMPLES)
        return self._pairs(problem, "calibration", count)

    def _pairs(self, problem: Problem, split: str, count: int) -> Pairs:
        from banach_plugins.sources.elasticity.plates import plates, read_holes

        holes = None
        if self.shapes is not None:
            holes = read_holes(self.shapes, least=self.samples + self.test_samples)
        return plates(problem, split, count, holes=holes, seed=self.seed)


def _is_unit_square(domain: Domain) -> bool:
    return domain.names == ("x", "y") and all(
        axis.lower == 0 and axis.upper == 1 and not axis.periodic for axis in domain.axes
    )
