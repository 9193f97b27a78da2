"""The statements of the laws that every stage must obey."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Law
from banach.components import Case

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from banach.testing import Subject


@final
class Shapes(Law):
    """The output has its declared type, at the training resolution and at others."""

    kind = "shapes"
    universal = True

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import sampled_from

        return super().strategies(subject) | {"shape": sampled_from(subject.shapes).map(list)}

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.universal.modules import check_shapes

        check_shapes(subject, case)


@final
class Finite(Law):
    """The output is finite, also for an input that is zero, tiny or large."""

    kind = "finite"
    universal = True

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import sampled_from

        return super().strategies(subject) | {"scale": sampled_from([0, 1, 1e-12, -30])}

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.universal.modules import check_finite

        check_finite(subject, case)


@final
class Compilation(Law):
    """Eager evaluation, `jit` and `vmap` agree."""

    kind = "compilation"
    universal = True

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.universal.modules import check_compilation

        check_compilation(subject, case)


@final
class Independence(Law):
    """Samples in a batch do not affect each other."""

    kind = "independence"
    universal = True

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.universal.modules import check_independence

        check_independence(subject, case)


@final
class Gradients(Law):
    """Gradients match finite differences, and reach every array of weights."""

    kind = "gradients"
    universal = True

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.universal.modules import check_gradients

        check_gradients(subject, case)


@final
class Saving(Law):
    """Saving and loading give the same function: all its state is in its arrays."""

    kind = "saving"
    universal = True

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.universal.modules import check_saving

        check_saving(subject, case)


UNIVERSAL_LAWS = (Shapes, Finite, Compilation, Independence, Gradients, Saving)
