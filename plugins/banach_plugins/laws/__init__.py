"""The built-in laws. Each is tested by a function in a sibling module, which imports JAX."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, final

from banach import Field, Law, Source
from banach.components import Case

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from banach.testing import Subject


class LazyLaw(Law):
    """A law whose test is imported when it is run."""

    #: The module with a function named as the law's kind.
    tested_in: ClassVar[str]

    def verify(self, subject: Subject, case: Case) -> None:
        getattr(import_module(self.tested_in), self.kind.replace("-", "_"))(subject, case)


class _Universal(LazyLaw):
    universal = True
    tested_in = f"{__name__}.universal"


class _Algebraic(LazyLaw):
    tested_in = f"{__name__}.algebra"


class _Geometric(LazyLaw):
    tested_in = f"{__name__}.geometry"


class _OnSeveralGrids(LazyLaw):
    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import sampled_from

        return super().strategies(subject) | {"shape": sampled_from(subject.shapes).map(list)}


@final
class Shapes(_OnSeveralGrids, _Universal):
    """The output has its declared type, at the training resolution and at others."""

    kind = "shapes"


@final
class Finite(_Universal):
    """The output is finite, also for an input that is zero, tiny or large."""

    kind = "finite"

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import sampled_from

        return super().strategies(subject) | {"scale": sampled_from([0, 1, 1e-12, -30])}


@final
class Compilation(_Universal):
    """Eager evaluation, `jit` and `vmap` agree."""

    kind = "compilation"


@final
class Independence(_Universal):
    """Samples in a batch do not affect each other."""

    kind = "independence"


@final
class Gradients(_Universal):
    """Gradients match finite differences, and reach every array of weights."""

    kind = "gradients"


@final
class Saving(_Universal):
    """Saving and loading give the same function: all its state is in its arrays."""

    kind = "saving"


@final
class TrainingStep(LazyLaw):
    """The operator builds in the spec's precision, and takes a finite training step."""

    kind = "training-step"
    tested_in = f"{__name__}.training"

    def is_claimed(self, subject: Subject) -> bool:
        return bool(subject.stages)

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        return {}


@final
class Linearity(_Algebraic):
    """f(a u + b v) = a f(u) + b f(v)."""

    kind = "linear"
    composes = True


@final
class Affinity(_Algebraic):
    """f(a u + b v) = a f(u) + b f(v) where a + b = 1. A linear stage claims it too."""

    kind = "affine"
    composes = True

    def is_claimed(self, subject: Subject) -> bool:
        return super().is_claimed(subject) or Linearity.kind in subject.claims


@final
class Projection(_Algebraic):
    """Decoding what was encoded changes nothing the second time.

    A decoder is paired with its own `encode`, and an encoder with the decoder of its kind.
    """

    kind = "projection"


@final
class Refinement(_Geometric):
    """The output converges as the input's grid is refined through odd, even and prime sizes.

    The order must be two, or one where an axis has a `left` grid and is not periodic, or the
    points are scattered.
    """

    kind = "refinement"

    def is_claimed(self, subject: Subject) -> bool:
        if getattr(subject.site.input, "form", None) == "scalars":
            return False
        if not subject.stages:
            return super().is_claimed(subject)
        on_fields = [stage for stage in subject.stages if isinstance(stage.site.input, Field)]
        return all(map(self.is_claimed, on_fields))


@final
class ShiftEquivariance(_OnSeveralGrids, _Geometric):
    """Moving the input by whole cells along its periodic axes moves the output with it."""

    kind = "shift-equivariance"
    composes = True

    def is_claimed(self, subject: Subject) -> bool:
        ends = subject.site.input, subject.site.output
        if not all(isinstance(end, Field) and end.form == "grid" for end in ends):
            return False
        wraps = [[axis.periodic for axis in end.domain.axes] for end in ends]
        return wraps[0] == wraps[1] and any(wraps[0]) and super().is_claimed(subject)

    def strategies(self, subject: Subject) -> dict[str, SearchStrategy[Any]]:
        from hypothesis.strategies import integers

        return super().strategies(subject) | {"cells": integers(1, 7)}


@final
class PointOrder(_Geometric):
    """An input at scattered points gives the same output in whatever order they come."""

    kind = "point-order"
    composes = True


@final
class Symmetries(LazyLaw):
    """A source's solver commutes with its known and declared symmetries."""

    kind = "symmetries"
    tested_in = f"{__name__}.training"

    def is_claimed(self, subject: Subject) -> bool:
        solves = type(subject.spec.data).solve is not Source.solve
        return subject.name == "source" and solves and bool(subject.site.problem.symmetries)


LAWS = (
    *(Shapes, Finite, Compilation, Independence, Gradients, Saving, TrainingStep),
    *(Linearity, Affinity, Projection, Refinement, ShiftEquivariance, PointOrder, Symmetries),
)
