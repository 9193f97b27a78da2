"""The laws of moving least squares."""

from typing import TYPE_CHECKING, final

from banach import Count, Law
from banach.components import Case

if TYPE_CHECKING:
    from banach.testing import Subject


class _LawOfFit(Law):
    degree: Count = 1
    """The degree that the stage claims."""


@final
class PolynomialReproduction(_LawOfFit):
    """A decoder gives back any polynomial of its degree, away from a periodic seam."""

    kind = "polynomial-reproduction"

    def verify(self, subject: "Subject", case: Case) -> None:
        from banach_plugins.stages.mls.law_checks import polynomial_reproduction

        polynomial_reproduction(subject, case)


@final
class ApproximationOrder(_LawOfFit):
    """A decoder's error falls with order above degree + ½, at ends and seams too."""

    kind = "approximation-order"

    def verify(self, subject: "Subject", case: Case) -> None:
        from banach_plugins.stages.mls.law_checks import approximation_order

        approximation_order(subject, case)
