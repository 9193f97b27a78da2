"""Settings of the stages in fixed bases. They are affine, and learn nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, final

from annotated_types import Le

from banach import BanachError, Component, Decoder, Encoder, Field, Vector
from banach.components import Between, Claim, Problem, SearchSpace, Site
from banach.settings import Resolution
from banach.spaces import Domain, Type

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule, EncoderModule
    from banach.geometry import Mesh
    from banach_plugins.stages.bases.modules import TensorBasis

#: By the domain's dimension.
_DEFAULT_TERMS = {1: 33, 2: 13, 3: 7}
_MAX_COEFFICIENTS = 2**18


class _InBasis(Component):
    trainable: ClassVar[bool] = False

    terms: Annotated[Resolution, Le(257)] | None = None
    """Basis functions on each axis. By default 33, 13 or 7 in one, two or three dimensions."""

    def _terms(self, domain: Domain) -> int:
        return self.terms or _DEFAULT_TERMS[domain.dimension]

    def _term_counts(self, domain: Domain) -> SearchSpace:
        usual = _DEFAULT_TERMS[domain.dimension]
        return {"terms": Between(usual // 2, 2 * usual)}

    def _coefficients(self, space: Field) -> Vector:
        size = space.channels * self._terms(space.domain) ** space.domain.dimension
        if size > _MAX_COEFFICIENTS:
            message = f"{size:,} coefficients are past the limit of {_MAX_COEFFICIENTS:,}"
            raise BanachError(message, hint="`terms` counts each axis", key=("terms",))
        return Vector(size)

    def _is_exact_on(self, mesh: Mesh) -> bool:
        """Whether a fit on `mesh` needs no interpolation, and so is exact on the basis."""
        from banach_plugins.stages.bases.families import fitting_grid

        return fitting_grid(self.kind, self._terms(mesh.domain), mesh) == mesh

    def _basis(self, space: Field) -> TensorBasis:
        from banach import Normaliser
        from banach_plugins.stages.bases.modules import TensorBasis

        normaliser = Normaliser.identity(space.channels)
        return TensorBasis(normaliser, self.kind, self._terms(space.domain))


class _BasisEncoder(_InBasis, Encoder):
    forms = ("grid", "points")

    def output_type(self, problem: Problem) -> Vector:
        return self._coefficients(problem.input)

    def resolved(self, site: Site[Field, Vector]) -> Self:
        return self.model_copy(update={"terms": self._terms(site.input.domain)})

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        claims: list[Claim] = ["affine", "refinement"]
        if self._is_exact_on(site.sampling.input):
            claims.append("projection")
        return claims

    def enlargements(self, site: Site[Field, Vector]) -> list[str]:
        return [f"encoder.terms={2 * self._terms(site.input.domain) - 1}"]

    def search_space(self, problem: Problem) -> SearchSpace:
        return self._term_counts(problem.input.domain)

    def build(self, site: Site[Field, Vector], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.bases.modules import BasisCoefficients

        return BasisCoefficients(self._basis(site.input))


class _BasisDecoder(_InBasis, Decoder):
    invertible = True

    def input_type(self, problem: Problem, encoded: Type) -> Vector:
        return self._coefficients(problem.output)

    def resolved(self, site: Site[Vector, Field]) -> Self:
        return self.model_copy(update={"terms": self._terms(site.output.domain)})

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        claims: list[Claim] = ["affine"]
        if self._is_exact_on(site.sampling.output):
            claims.append("projection")
        return claims

    def enlargements(self, site: Site[Vector, Field]) -> list[str]:
        return [f"decoder.terms={2 * self._terms(site.output.domain) - 1}"]

    def search_space(self, problem: Problem) -> SearchSpace:
        return self._term_counts(problem.output.domain)

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.bases.modules import BasisSeries

        return BasisSeries(self._basis(site.output))


@final
class FourierEncoder(_BasisEncoder):
    """The input's Fourier coefficients; on an axis that is not periodic, its cosine ones.

    The coefficients `c` minimise `‖u − Σ c_k φ_k‖` in L², where `u` is the normalised input and
    each `φ_k` is a product of one wave on each axis. It suits smooth periodic inputs. With an odd
    number of `terms`, every cosine has its sine.
    """

    kind = "fourier"


@final
class FourierDecoder(_BasisDecoder):
    """A series of cosines and sines; on an axis that is not periodic, of cosines.

    The output is `Σ c_k φ_k(y)`, where each `φ_k` is a product of one wave on each axis. It suits
    smooth periodic outputs. A cosine series is flat at the ends of its axis, so for other outputs
    `legendre` needs fewer terms.
    """

    kind = "fourier"


@final
class LegendreEncoder(_BasisEncoder):
    """The input's coefficients in Legendre polynomials, by least squares.

    The coefficients `c` minimise `‖u − Σ c_k P_k‖` in L², where `u` is the normalised input and
    each `P_k` is a product of one polynomial on each axis. It suits smooth inputs that are not
    periodic. An even grid with fewer than `terms² / 8` points on an axis is interpolated first.
    """

    kind = "legendre"


@final
class LegendreDecoder(_BasisDecoder):
    """A series of Legendre polynomials, which suits smooth outputs that are not periodic.

    The output is `Σ c_k P_k(y)`, where each `P_k` is a product of one polynomial on each axis.
    Near a jump the series oscillates, however many terms it has.
    """

    kind = "legendre"


@final
class InterpolationEncoder(_BasisEncoder):
    """The values of the input's best fit at Chebyshev nodes; on a periodic axis, at even ones.

    The fit is that of `legendre` or, on a periodic axis, of `fourier`. So the encoding is made of
    point values, as with `sensors`, but detail finer than the nodes is filtered out first.
    """

    kind = "interpolation"


@final
class InterpolationDecoder(_BasisDecoder):
    """The polynomial through values at Chebyshev nodes; on a periodic axis, the Fourier sum.

    The output is `Σ c_k ℓ_k(y)`, where `ℓ_k` is 1 at node `k` and 0 at the other nodes. It suits
    smooth outputs.
    """

    kind = "interpolation"
