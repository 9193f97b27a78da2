"""The statements of the laws that sources must obey."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import GeneratedSource, Law, Source
from banach.components import Case

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from banach.testing import Subject


def _can_solve(source: Source) -> bool:
    return type(source).solve is not Source.solve


def _draws_its_inputs(source: Source) -> bool:
    return isinstance(source, GeneratedSource) and not source.stored_input()


class _SourceLaw(Law):
    """A law whose cases are the seeds of the source's own draws."""

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import integers

        return {"seed": integers(0, 2**16)}


@final
class Symmetries(_SourceLaw):
    """A source's solver commutes with its known and declared symmetries."""

    kind = "symmetries"

    def is_claimed(self, subject: Subject) -> bool:
        problem = subject.site.problem
        return subject.name == "source" and _can_solve(problem.source) and bool(problem.symmetries)

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.sources.modules import check_symmetries

        check_symmetries(subject, case)


@final
class GenerateSolve(_SourceLaw):
    """Given an input from a source's `generate`, its `solve` gives the same output.

    `solve` sees the input only at a grid's points, so the two may differ. But the difference must
    then fall at least threefold when the grid is about eight times as fine.
    """

    kind = "generate-solve"

    def is_claimed(self, subject: Subject) -> bool:
        source = subject.site.problem.source
        return subject.name == "source" and _draws_its_inputs(source) and _can_solve(source)

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.sources.modules import check_generate_solve

        check_generate_solve(subject, case)


@final
class GridIndependence(_SourceLaw):
    """On any grid, a source's `generate` draws the same random numbers and the same input."""

    kind = "grid-independence"

    def is_claimed(self, subject: Subject) -> bool:
        return subject.name == "source" and _draws_its_inputs(subject.site.problem.source)

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.sources.modules import check_grid_independence

        check_grid_independence(subject, case)


SOURCE_LAWS = (Symmetries, GenerateSolve, GridIndependence)
