"""The role that says how the derivatives in a spec's equations are taken."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from banach.components.base import Component
from banach.components.registry import Registry
from banach.components.sources import Problem
from banach.components.stages import Decoder
from banach.errors import BanachError

if TYPE_CHECKING:
    from banach.operator.discretisation import Discretisation


class Derivatives(Component):
    """A way to turn the equations into residuals of an output's values."""

    role = "derivatives"

    @classmethod
    def rank(cls, problem: Problem, decoder: Decoder) -> int:
        """How well it suits the problem. If a spec names none, the highest above 0 is chosen."""
        return 0

    def check(self, problem: Problem, decoder: Decoder) -> None:
        """Raise a `BanachError` if it cannot give the equations' derivatives of this decoder."""

    @abstractmethod
    def build(self, problem: Problem) -> "Discretisation":
        """What computes the residuals."""


def suitable_derivatives(problem: Problem, decoder: Decoder, registry: Registry) -> Derivatives:
    """The installed kind that ranks highest, with its default settings."""
    kinds: Any = registry.kinds(Derivatives.role)
    ranked = [kind for kind in kinds.values() if kind.rank(problem, decoder) > 0]
    if not ranked:
        raise BanachError(
            f"no installed kind of derivatives suits an output of the type {problem.output}",
            hint="give the output on a grid, or on meshes with cells",
        )
    chosen: Derivatives = max(ranked, key=lambda kind: kind.rank(problem, decoder))()
    return chosen
