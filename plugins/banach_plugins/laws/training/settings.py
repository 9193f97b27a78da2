"""The statements of the laws about training a whole operator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import GeneratedSource, Law
from banach.components import Case
from banach_plugins.laws.algebra.settings import Linearity

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from banach.testing import Subject


@final
class TrainingStep(Law):
    """The operator builds in the spec's precision, and takes a finite training step.

    Stored data may be on a stretched grid, or at points of unequal weight, so those are tried too.
    """

    kind = "training-step"

    def is_claimed(self, subject: Subject) -> bool:
        return subject.is_operator

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import booleans, just

        # Generated data are always on even grids, and symmetries may need them to be.
        problem = subject.site.problem
        if isinstance(problem.source, GeneratedSource) or problem.symmetries:
            return {"uneven": just(False)}
        return {"uneven": booleans()}

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.training.modules import check_training_step

        check_training_step(subject, case)


@final
class Units(Law):
    """Rescaling and offsetting the channels of the training data gives the same model.

    The operator is fitted, and trained for a few steps, on the same data in two systems of units.
    Its predictions must then differ by exactly that change. Every operator must obey this, unless
    a stage sets `physical_units`, or its encoder or decoder is linear and so removes no offset,
    or the spec has `physics`, whose formulas are in one system of units.
    """

    kind = "units"

    def is_claimed(self, subject: Subject) -> bool:
        if not subject.is_operator or subject.site.problem.physics is not None:
            return False
        encoder, _, decoder = subject.stages
        if Linearity.kind in encoder.claims or Linearity.kind in decoder.claims:
            return False
        return not any(stage.component.physical_units for stage in subject.stages)

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        return {}  # one case, since it trains twice

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.training.modules import check_units

        check_units(subject, case)


TRAINING_LAWS = (TrainingStep, Units)
