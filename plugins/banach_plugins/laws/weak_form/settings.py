"""The statement of the law that derivatives on meshes must obey."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Law
from banach.components import Case
from banach.physics import Call, walk
from banach_plugins.derivatives.weak.settings import OnMeshes

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from banach.testing import Subject

_KINKED = ("abs", "sign", "minimum", "maximum")


@final
class WeakOrder(Law):
    """On meshes, the residual of a smooth solution falls at the order that its kind declares.

    The spec's equations get the sources that make some smooth functions solve them. Those have
    their slopes given on one face, and their values on the others.
    """

    kind = "weak-order"

    def is_claimed(self, subject: Subject) -> bool:
        physics = subject.site.problem.physics
        if not (subject.is_operator and physics and isinstance(subject.spec.derivatives, OnMeshes)):
            return False
        terms = [term for each in physics.equations for term in walk(each.residual)]
        return not any(isinstance(term, Call) and term.function in _KINKED for term in terms)

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import integers

        return {"seed": integers(0, 2**16)}

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.weak_form.modules import check_order

        assert isinstance(subject.spec.derivatives, OnMeshes)
        check_order(subject.spec.derivatives, subject.site.problem, case["seed"])
