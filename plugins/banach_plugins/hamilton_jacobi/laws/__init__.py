"""The laws of characteristic solvers and of moving least squares."""

from typing import final

from banach import Count
from banach_plugins.laws import LazyLaw


class _OfSolver(LazyLaw):
    """Tested on the `solver` setting of the stage that claims it."""

    tested_in = f"{__name__}.flows"


class _OfFit(LazyLaw):
    tested_in = f"{__name__}.fits"

    degree: Count = 1
    """The degree that the stage claims."""


@final
class EnergyConservation(_OfSolver):
    """A stage's characteristic solver keeps each particle's energy."""

    kind = "energy-conservation"


@final
class Symplecticity(_OfSolver):
    """A stage's characteristic solver keeps the symplectic form to rounding."""

    kind = "symplecticity"


@final
class Semigroup(_OfSolver):
    """A stage's characteristic solver gives the same in two parts of the time as in one."""

    kind = "semigroup"


@final
class PolynomialReproduction(_OfFit):
    """A decoder gives back any polynomial of its degree, away from a periodic seam."""

    kind = "polynomial-reproduction"


@final
class ApproximationOrder(_OfFit):
    """A decoder's error falls with order above degree + ½, at ends and seams too."""

    kind = "approximation-order"


LAWS = (EnergyConservation, Symplecticity, Semigroup, PolynomialReproduction, ApproximationOrder)
