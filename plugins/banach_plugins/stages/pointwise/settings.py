"""Stages that act on each point alone, and so keep the function's resolution."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, final

from banach import Decoder, Encoder, Field, Size
from banach.components import Claim, Problem, Site
from banach.spaces import Domain, Type

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule, EncoderModule

_WIDTH = 32


@final
class Lift(Encoder):
    """Widens the channels at each point: A[u(x), x], with u normalised.

    A periodic axis gives its position as a cosine and a sine.
    """

    kind = "lift"
    forms = ("grid", "points")

    width: Size = _WIDTH
    """The number of channels made."""
    coordinates: bool | tuple[str, ...] | None = None
    """Whether position is an input. By default it is, except along axes with a shift symmetry."""

    def output_type(self, problem: Problem) -> Field:
        domain, target = problem.input.domain, problem.output.domain
        if domain.same_box(target):
            # A periodic input may well have an output that is not.
            axes = zip(domain.axes, target.axes, strict=True)
            domain = Domain(tuple(replace(a, periodic=a.periodic and b.periodic) for a, b in axes))
        return Field(domain, self.width, problem.input.layout)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        placed = any(site.output.domain.axes[index].periodic for index in self._positions(site))
        return ["affine", "refinement", "point-order", *["shift-equivariance"] * (not placed)]

    def resolved(self, site: Site[Any, Any]) -> Self:
        names = site.output.domain.names
        return self.model_copy(
            update={"coordinates": tuple(names[i] for i in self._positions(site))}
        )

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.pointwise.modules import Lifting

        return Lifting(site.input.channels, site.output, self._positions(site), key=key)

    def _positions(self, site: Site[Field, Field]) -> tuple[int, ...]:
        """The axes whose coordinate is an input."""
        if isinstance(self.coordinates, tuple):
            return tuple(map(site.output.domain.names.index, self.coordinates))
        problem = site.problem
        homogeneous = {name for s in problem.symmetries for name in s.homogeneous_axes(problem)}
        return tuple(
            index
            for index, name in enumerate(site.output.domain.names)
            if (name not in homogeneous if self.coordinates is None else self.coordinates)
        )


@final
class Project(Decoder):
    """Narrows the channels at each point with a two-layer network, then restores the units.

    Points off the approximator's grid are interpolated.
    """

    kind = "project"

    hidden: Size = 64
    """The width of the hidden layer."""

    def input_type(self, problem: Problem, encoded: Type) -> Field:
        if isinstance(encoded, Field) and encoded.domain.same_box(problem.output.domain):
            return encoded
        return Field(problem.output.domain, _WIDTH)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", "shift-equivariance"]

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.pointwise.modules import Projection

        return Projection(site.input.channels, self.hidden, site.output.channels, key=key)
