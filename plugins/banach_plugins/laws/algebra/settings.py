"""The statements of the laws of linear algebra."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from banach import Law
from banach.components import Case

if TYPE_CHECKING:
    from banach.testing import Subject


@final
class Linearity(Law):
    """f(a u + b v) = a f(u) + b f(v)."""

    kind = "linear"
    composes = True

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.algebra.modules import check_linear

        check_linear(subject, case)


@final
class Affinity(Law):
    """f(a u + b v) = a f(u) + b f(v) where a + b = 1. A linear stage claims it too."""

    kind = "affine"
    composes = True

    def is_claimed(self, subject: Subject) -> bool:
        return super().is_claimed(subject) or Linearity.kind in subject.claims

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.algebra.modules import check_affine

        check_affine(subject, case)


@final
class Projection(Law):
    """Decoding what was encoded changes nothing the second time.

    A decoder is paired with its own `encode`, and an encoder with the decoder of its kind.
    """

    kind = "projection"

    def verify(self, subject: Subject, case: Case) -> None:
        from banach_plugins.laws.algebra.modules import check_projection

        check_projection(subject, case)


ALGEBRA_LAWS = (Linearity, Affinity, Projection)
