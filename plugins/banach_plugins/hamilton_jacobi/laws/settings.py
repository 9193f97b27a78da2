"""Laws that are tested on the `solver` setting of the stage that claims them."""

from typing import TYPE_CHECKING, final

from banach import Law
from banach.components import Case

if TYPE_CHECKING:
    from banach.testing import Subject


@final
class CharacteristicEquations(Law):
    """A stage's characteristic solver moves q, p and u as an independent integrator does.

    It catches what conserves energy and is still wrong: running backwards, for another time, or
    with another equation for u.
    """

    kind = "characteristic-equations"

    def verify(self, subject: "Subject", case: Case) -> None:
        from banach_plugins.hamilton_jacobi.laws.modules import characteristic_equations

        characteristic_equations(subject, case)


@final
class EnergyConservation(Law):
    """A stage's characteristic solver keeps each particle's energy."""

    kind = "energy-conservation"

    def verify(self, subject: "Subject", case: Case) -> None:
        from banach_plugins.hamilton_jacobi.laws.modules import energy_conservation

        energy_conservation(subject, case)


@final
class Symplecticity(Law):
    """A stage's characteristic solver keeps the symplectic form to rounding."""

    kind = "symplecticity"

    def verify(self, subject: "Subject", case: Case) -> None:
        from banach_plugins.hamilton_jacobi.laws.modules import symplecticity

        symplecticity(subject, case)


@final
class Semigroup(Law):
    """A stage's characteristic solver gives the same in two parts of the time as in one."""

    kind = "semigroup"

    def verify(self, subject: "Subject", case: Case) -> None:
        from banach_plugins.hamilton_jacobi.laws.modules import semigroup

        semigroup(subject, case)
