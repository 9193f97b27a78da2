"""The statement of the law that derivatives on grids must obey."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Law
from banach.components import Case
from banach_plugins.derivatives.differences.settings import OnGrids

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from banach.testing import Subject


@final
class DerivativeOrder(Law):
    """Each derivative in the equations converges at the order that its kind declares.

    It is taken of smooth functions on two grids, which may be stretched, and compared with its
    closed form at every point, the ends included.
    """

    kind = "derivative-order"

    def is_claimed(self, subject: Subject) -> bool:
        return subject.is_operator and isinstance(subject.spec.derivatives, OnGrids)

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import booleans, integers

        return {"seed": integers(0, 2**16), "stretched": booleans()}

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.derivatives.modules import check_order

        assert isinstance(subject.spec.derivatives, OnGrids)
        check_order(subject.spec.derivatives, subject.site.problem, case)
