from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le, MaxLen, MinLen

from banach import Approximator, BanachError, Objective
from banach.components import Problem
from banach.settings import Fraction, Positive

if TYPE_CHECKING:
    from banach.training import Lesson, Phase


@final
class Supervised(Objective):
    """Trains all three stages on the mean relative error of the output function."""

    kind = "supervised"

    def phases(self, lesson: Lesson) -> tuple[Phase, ...]:
        from banach_plugins.training.supervised.phase import supervised_phase

        return (supervised_phase(lesson),)


class _Rescaling(Objective):
    def check(self, problem: Problem, approximator: Approximator) -> None:
        if "points" in (problem.input.layout, problem.output.layout):
            raise BanachError("only grids can be rescaled", hint="leave the objective out")
        if not approximator.trainable or approximator.recipe.objective != Supervised.kind:
            message = (
                f"the approximator '{approximator.kind}' does not descend on pairs of functions"
            )
            raise BanachError(message, hint="leave the objective out")


@final
class Multiresolution(_Rescaling):
    """The supervised loss, plus `weight` times the loss on the same pairs at another resolution.

    Each step draws one of the `scales`, and interpolates inputs and outputs alike. The step is
    compiled once for each scale.
    """

    kind = "multiresolution"

    weight: Positive = 1.0
    """The factor λ on the resampled pairs' loss."""
    scales: Annotated[tuple[Annotated[Positive, Ge(1 / 64), Le(8)], ...], MinLen(1), MaxLen(8)] = (
        0.5,
        2.0,
    )
    """The other resolutions, as multiples of the data's."""

    def phases(self, lesson: Lesson) -> tuple[Phase, ...]:
        from banach_plugins.training.supervised.rescaled import multiresolution_phase

        return (multiresolution_phase(lesson, self),)


@final
class CoarseToFine(_Rescaling):
    """The supervised loss, on a coarser grid at first, where steps cost less.

    The optimiser and its schedule run on through the change of grid. It saves nothing below the
    grid that a stage works on, which for `fno` is four points to each mode.
    """

    kind = "coarse-to-fine"

    scale: Annotated[Fraction, Ge(1 / 64)] = 0.5
    """The coarse resolution, as a share of the data's."""
    share: Fraction = 0.6
    """The share of the run that is coarse."""

    def phases(self, lesson: Lesson) -> tuple[Phase, ...]:
        from banach_plugins.training.supervised.rescaled import coarse_to_fine_phase

        return (coarse_to_fine_phase(lesson, self),)
