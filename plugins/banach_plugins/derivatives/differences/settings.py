"""Settings of the derivatives that are taken from an output's values on a grid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, final

from banach import BanachError, Decoder
from banach.components import Derivatives, Problem

if TYPE_CHECKING:
    from banach.operator import Discretisation


class OnGrids(Derivatives):
    """A kind of derivatives that builds a `GridDiscretisation`. It has a law for its order."""

    order: Literal[2, 4, 6] = 4
    """The error of a finite difference falls as this power of the spacing. With 6, training needs
    smoother solutions, and converges more slowly for transport and waves."""

    @property
    def least_order(self) -> int:
        """The order that every derivative reaches, on a smooth function."""
        return self.order

    def check(self, problem: Problem, decoder: Decoder) -> None:
        if problem.output.layout != "grid":
            raise BanachError(f"'{self.kind}' needs an output on a grid, found {problem.output}")


@final
class Differences(OnGrids):
    """Finite differences on every axis, which may be stretched.

    They keep their order at the ends of an axis. A first derivative leans towards the initial
    time, or towards the one face that has a condition, as upwinding does.
    """

    kind = "differences"

    @classmethod
    def rank(cls, problem: Problem, decoder: Decoder) -> int:
        return 10 if problem.output.layout == "grid" else 0

    def build(self, problem: Problem) -> Discretisation:
        from banach_plugins.derivatives.differences.modules import Stencils

        assert problem.physics is not None
        return Stencils(problem.physics, self.order, spectral=False)


@final
class Spectral(OnGrids):
    """Fourier derivatives on evenly spaced periodic axes, and finite differences on the others.

    The Fourier derivatives are exact for every wave that the grid holds.
    """

    kind = "spectral"

    @classmethod
    def rank(cls, problem: Problem, decoder: Decoder) -> int:
        is_periodic = any(axis.periodic for axis in problem.output.domain.axes)
        return 20 if problem.output.layout == "grid" and is_periodic else 0

    def build(self, problem: Problem) -> Discretisation:
        from banach_plugins.derivatives.differences.modules import Stencils

        assert problem.physics is not None
        return Stencils(problem.physics, self.order, spectral=True)
