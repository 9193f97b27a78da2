"""Settings of the weak form."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, final

from banach import BanachError, Decoder
from banach.components import Derivatives, Problem
from banach_plugins.derivatives.weak.forms import balances_of

if TYPE_CHECKING:
    from banach.operator import Discretisation


class OnMeshes(Derivatives):
    """Derivatives for outputs at the nodes of meshes. The law `weak-order` tests their order."""

    #: The residual of a smooth solution falls as this power of the cells' size.
    order: ClassVar[int]

    def check(self, problem: Problem, decoder: Decoder) -> None:
        spaces = (problem.input, problem.output)
        on_one_shape = problem.input.domain.names == problem.output.domain.names
        if not on_one_shape or any(space.form != "points" for space in spaces):
            raise BanachError(
                f"'{self.kind}' needs the input and the output on the same meshes",
                hint="give both spaces one `domain`, and `data` a `shape`",
            )


@final
class Weak(OnMeshes):
    """The weak form with linear cells, for steady equations of second order on meshes.

    The cells are triangles or tetrahedra. Quadrilaterals and quadratic cells are split into those.
    A coefficient inside `div` is never differentiated, so it may jump. The order is 2.
    """

    kind = "weak"
    order = 2

    @classmethod
    def rank(cls, problem: Problem, decoder: Decoder) -> int:
        return 50 if problem.output.layout == "points" else 0

    def check(self, problem: Problem, decoder: Decoder) -> None:
        super().check(problem, decoder)
        assert problem.physics is not None
        balances_of(problem.physics)

    def build(self, problem: Problem) -> Discretisation:
        from banach_plugins.derivatives.weak.modules import WeakForm

        assert problem.physics is not None
        return WeakForm(problem.physics)
