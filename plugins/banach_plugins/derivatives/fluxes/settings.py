"""Settings of the derivatives that keep an equation's divergence form."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from banach import Decoder
from banach.components import Problem
from banach.physics import Call, Derivative, Input, Physics, order, walk
from banach_plugins.derivatives.differences.settings import OnGrids

if TYPE_CHECKING:
    from banach.operator import Discretisation


@final
class Fluxes(OnGrids):
    """Finite volumes for terms such as `div(a*grad(u))`, whose coefficient may jump.

    The flux is taken midway between two points. On a line, its coefficient is the harmonic mean of
    theirs, as for layers in series. With more axes it is the geometric mean, since an interface
    may lie at any angle. The order is 2, and all other terms are as in `spectral`.
    """

    kind = "fluxes"

    @classmethod
    def rank(cls, problem: Problem, decoder: Decoder) -> int:
        suits = problem.output.layout == "grid" and _may_jump_in_a_flux(problem.physics)
        return 40 if suits else 0

    @property
    def least_order(self) -> int:
        return 2

    def build(self, problem: Problem) -> Discretisation:
        from banach_plugins.derivatives.fluxes.modules import FiniteVolumes

        assert problem.physics is not None
        return FiniteVolumes(problem.physics, self.order)


def _may_jump_in_a_flux(physics: Physics | None) -> bool:
    """Whether a derivative acts on the output's gradient times a varying input, or a `step`."""
    for equation in physics.equations if physics else ():
        for term in walk(equation.residual):
            if isinstance(term, Derivative) and order(term.operand) > 0:
                for each in walk(term.operand):
                    if isinstance(each, Input) and set(each.axes) & set(term.axes):
                        return True
                    if isinstance(each, Call) and each.function == "sign":  # `step` is made of it
                        return True
    return False
