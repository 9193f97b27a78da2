from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le, MaxLen, MinLen

from banach import Approximator, BanachError, Objective, Positive, Problem

if TYPE_CHECKING:
    from banach import Lesson, Phase


@final
class Supervised(Objective):
    """Trains all three stages on the mean relative error of the output function."""

    kind = "supervised"

    def phases(self, lesson: Lesson) -> tuple[Phase, ...]:
        from banach_plugins.training.supervised.phase import supervised_phase

        return (supervised_phase(lesson),)


@final
class Multiresolution(Objective):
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

    def check(self, problem: Problem, approximator: Approximator) -> None:
        if "points" in (problem.input.layout, problem.output.layout):
            raise BanachError("only grids can be rescaled", hint="leave the objective out")
        if not approximator.trainable or approximator.recipe.objective != Supervised.kind:
            message = (
                f"the approximator '{approximator.kind}' does not descend on pairs of functions"
            )
            raise BanachError(message, hint="leave the objective out")

    def phases(self, lesson: Lesson) -> tuple[Phase, ...]:
        from banach_plugins.training.supervised.multiresolution import multiresolution_phase

        return (multiresolution_phase(lesson, self),)
