"""Decoders that rebuild a function from the values that scattered points carry."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal, final

from annotated_types import Le

from banach import BanachError, Count, Decoder, Field, Particles
from banach.components import Claim, Problem, Site
from banach.settings import Positive
from banach.spaces import Type
from banach_plugins.hamilton_jacobi.encoder import label_domain
from banach_plugins.hamilton_jacobi.hamiltonians import characteristics_on
from banach_plugins.hamilton_jacobi.source import equation_of

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule

#: Beyond this, a fit's normal equations lose more digits than its degree gains.
Degree = Annotated[Count, Le(10)]


def _characteristics_for(output: Field) -> Particles:
    if output.channels != 1 or not all(axis.periodic for axis in output.domain.axes):
        raise BanachError(f"particles decode to one channel on a periodic box, found {output}")
    return characteristics_on(label_domain(output.domain))


def _fit_claims(degree: int) -> list[Claim]:
    return [
        {"kind": kind, "degree": degree}
        for kind in ("polynomial-reproduction", "approximation-order")
    ]


@final
class Mls(Decoder):
    """Moving least squares: at each query, the polynomial that best fits the points near it.

    It decodes particles whose characteristics have not crossed, with neighbours chosen by where
    they started. It also decodes any field, on a grid or scattered, periodic or not.
    """

    kind = "mls"
    trainable = False

    degree: Degree | None = None
    """The polynomials' degree; the error falls with order degree + 1. By default 4, or 5 with
    `hermite`, or 2 for a field on scattered points."""
    hermite: bool = False
    """Whether to fit the particles' momenta too, as the gradient. It pays with an exact flow."""

    def input_type(self, problem: Problem, encoded: Type) -> Particles | Field:
        output = problem.output
        if isinstance(encoded, Particles):
            return _characteristics_for(output)
        if self.hermite:
            message = f"expected particles that carry a gradient, but the encoder gives {encoded}"
            raise BanachError(message, hint="leave `hermite` out", key=("hermite",))
        if isinstance(encoded, Field) and encoded.domain.same_box(output.domain):
            return Field(encoded.domain, output.channels, encoded.layout)
        return Field(output.domain, output.channels)

    def claims(self, site: Site[Particles | Field, Field]) -> list[Claim]:
        of_fields = ["affine", "refinement", "point-order"] if isinstance(site.input, Field) else []
        return [*_fit_claims(self._degree(site.input)), *of_fields]

    def build(self, site: Site[Particles | Field, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach import Normaliser
        from banach_plugins.hamilton_jacobi.decoders.field_mls import FieldFit
        from banach_plugins.hamilton_jacobi.decoders.label_mls import LabelFit

        if isinstance(site.input, Particles):
            return LabelFit(self._degree(site.input), self.hermite)
        return FieldFit(Normaliser.identity(site.output.channels), self._degree(site.input))

    def _degree(self, latent: Particles | Field) -> int:
        scattered = isinstance(latent, Field) and latent.layout == "points"
        return self.degree or (5 if self.hermite else 2 if scattered else 4)


@final
class PrunedMls(Decoder):
    """The paper's decoder: thin the particles to an even spread, then moving least squares.

    It is here for comparison with the theory. `mls` is more accurate and faster.
    """

    kind = "pruned-mls"
    trainable = False

    degree: Degree = 3
    """The polynomials' degree; the error falls with order degree + 1."""
    support: Positive | None = None
    """The weight's radius, in fill distances of the particles kept. By default degree + 1.5.
    It shrinks where it would hold more than four particles for each coefficient."""

    def input_type(self, problem: Problem, encoded: Type) -> Particles:
        return _characteristics_for(problem.output)

    def claims(self, site: Site[Particles, Field]) -> list[Claim]:
        return _fit_claims(self.degree)

    def build(self, site: Site[Particles, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.hamilton_jacobi.decoders.pruned_mls import PrunedFit

        return PrunedFit(self.degree, self.support or self.degree + 1.5)


@final
class Viscosity(Decoder):
    """Finds every characteristic that ends at a query, and takes the least of their values.

    If H is convex in p, that is the viscosity solution, past caustics too, and kinks cost no
    accuracy. Before a caustic it holds for any H, and is the fastest decoder.
    """

    kind = "viscosity"
    trainable = False

    nodes: Literal[4, 6, 8, 10, 12] = 8
    """Particles on each axis of the local interpolant, and so the order of the error."""
    tolerance: Positive | None = None
    """An error in u that you accept in return for speed. A grid finer than the particles' is then
    filled from the solution's Fourier series, wherever that series' tail is smaller than this."""

    def input_type(self, problem: Problem, encoded: Type) -> Particles:
        if isinstance(encoded, Particles):
            equation_of(problem)
        return _characteristics_for(problem.output)

    def build(self, site: Site[Particles, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.hamilton_jacobi.decoders.viscosity import LeastBranch

        return LeastBranch(equation_of(site.problem), self.nodes, self.tolerance)
