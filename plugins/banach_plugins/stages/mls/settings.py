"""The `mls` decoder."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Le

from banach import BanachError, Count, Decoder, Field, Particles
from banach.components import Claim, Problem, Site
from banach.settings import Positive
from banach.spaces import Type
from banach_plugins.particles.spaces import particles_for
from banach_plugins.stages.claims import on_points

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule

#: Beyond this, a fit's normal equations lose more digits than its degree gains.
Degree = Annotated[Count, Le(10)]


def fit_claims(degree: int) -> list[Claim]:
    """The laws of any moving least squares fit of this degree."""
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
    max_error: Positive = 0.01
    """Refuse if the error between the particles, as their differences show it, may anywhere exceed
    this share of the solution's range."""

    def input_type(self, problem: Problem, encoded: Type) -> Particles | Field:
        output = problem.output
        if isinstance(encoded, Particles):
            return particles_for(output)
        if self.hermite:
            message = f"expected particles that carry a gradient, but the encoder gives {encoded}"
            raise BanachError(message, hint="leave `hermite` out", key=("hermite",))
        if isinstance(encoded, Field) and encoded.domain.same_box(output.domain):
            return Field(encoded.domain, output.channels, encoded.layout)
        return Field(output.domain, output.channels)

    def claims(self, site: Site[Particles | Field, Field]) -> list[Claim]:
        claims = fit_claims(self._degree(site.input))
        if isinstance(site.input, Field):
            claims += ["affine", "refinement", "point-order", *on_points(site, "remeshing")]
            # A stencil's outermost weight is 1e-6, so the fit jumps that little where it moves on.
            claims.append({"kind": "query-independence", "tolerance": 1e-5})
        return claims

    def build(self, site: Site[Particles | Field, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach import Normaliser
        from banach_plugins.stages.mls.label_fit import LabelFit
        from banach_plugins.stages.mls.modules import FieldFit

        if isinstance(site.input, Particles):
            return LabelFit(self._degree(site.input), self.hermite, self.max_error)
        return FieldFit(Normaliser.identity(site.output.channels), self._degree(site.input))

    def _degree(self, latent: Particles | Field) -> int:
        if self.degree:
            return self.degree
        if self.hermite:
            return 5
        return 2 if isinstance(latent, Field) and latent.layout == "points" else 4
