"""The statements of the laws about where functions are sampled."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Field, Law
from banach.components import Case
from banach.settings import Positive

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from banach.testing import Subject


def _is_claimed_on_fields(law: Law, subject: Subject) -> bool:
    """Whether a stage claims a law about its input's mesh, or all such stages of an operator do."""
    space = subject.site.input
    if isinstance(space, Field) and space.form == "scalars":
        return False
    if subject.is_operator:
        on_fields = [stage for stage in subject.stages if isinstance(stage.site.input, Field)]
        return all(law.is_claimed(stage) for stage in on_fields)
    return law.kind in subject.claims


@final
class Refinement(Law):
    """The output converges as the input's grid is refined through odd, even and prime sizes.

    The order must be two, or one where an axis has a `left` grid and is not periodic, or the
    points are scattered. An operator claims it if all its stages that read a field do.
    """

    kind = "refinement"

    def is_claimed(self, subject: Subject) -> bool:
        return _is_claimed_on_fields(self, subject)

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.geometry.modules import check_refinement

        check_refinement(subject, case)


@final
class Remeshing(Law):
    """Two point sets that are refined in different places give outputs that converge to each other.

    Both have their true quadrature weights. A stage that counts all points equally breaks this
    law. An operator claims it if all its stages that read a field do.
    """

    kind = "remeshing"

    def is_claimed(self, subject: Subject) -> bool:
        return _is_claimed_on_fields(self, subject)

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.geometry.modules import check_remeshing

        check_remeshing(subject, case)


@final
class ShiftEquivariance(Law):
    """Moving the input by whole cells along its periodic axes moves the output with it."""

    kind = "shift-equivariance"
    composes = True

    def is_claimed(self, subject: Subject) -> bool:
        source, target = subject.site.input, subject.site.output
        if not all(isinstance(space, Field) and space.form == "grid" for space in (source, target)):
            return False
        periodic = [axis.periodic for axis in source.domain.axes]
        if periodic != [axis.periodic for axis in target.domain.axes]:
            return False
        return any(periodic) and super().is_claimed(subject)

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import integers, sampled_from

        shapes = sampled_from(subject.shapes).map(list)
        return super().strategies(subject) | {"shape": shapes, "cells": integers(1, 7)}

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.geometry.modules import check_shift_equivariance

        check_shift_equivariance(subject, case)


@final
class PointOrder(Law):
    """An input at scattered points gives the same output in whatever order they come."""

    kind = "point-order"
    composes = True

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.geometry.modules import check_point_order

        check_point_order(subject, case)


@final
class QueryIndependence(Law):
    """A decoder gives the same function on an even grid, on a stretched grid and at points.

    Every decoder must obey it, unless its output is scalars.
    """

    kind = "query-independence"

    tolerance: Positive = 1e-7
    """The largest difference allowed, as a share of the largest value. A decoder that gives up
    accuracy for speed on some queries may claim a larger one."""

    def is_claimed(self, subject: Subject) -> bool:
        if subject.name != "decoder" or subject.component.by_node:
            return False
        return bool(subject.site.output.form != "scalars")

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.geometry.modules import check_query_independence

        check_query_independence(subject, case, self.tolerance)


GEOMETRY_LAWS = (Refinement, Remeshing, ShiftEquivariance, PointOrder, QueryIndependence)
