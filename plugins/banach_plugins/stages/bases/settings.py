"""Encoders and decoders in fixed tensor-product bases. They are affine, and learn nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, final

from annotated_types import Le

from banach import BanachError, Component, Decoder, Encoder, Field, Vector
from banach.components import Claim, Problem, Site
from banach.settings import Resolution
from banach.spaces import Type

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule, EncoderModule
    from banach.geometry import Mesh
    from banach_plugins.stages.bases.modules import TensorBasis

_DEFAULT_TERMS = {1: 33, 2: 13, 3: 7}
_MAX_COEFFICIENTS = 2**18


class _InBasis(Component):
    trainable: ClassVar[bool] = False

    terms: Annotated[Resolution, Le(257)] | None = None
    """Basis functions on each axis. By default 33, 13 or 7 in one, two or three dimensions."""

    def _terms(self, space: Field) -> int:
        return self.terms or _DEFAULT_TERMS[space.domain.dimension]

    def _coefficients(self, space: Field) -> Vector:
        size = space.channels * self._terms(space) ** space.domain.dimension
        if size > _MAX_COEFFICIENTS:
            message = f"{size:,} coefficients are past the limit of {_MAX_COEFFICIENTS:,}"
            raise BanachError(message, hint="`terms` counts each axis", key=("terms",))
        return Vector(size)

    def _is_resolved(self, grid: Mesh) -> bool:
        """Whether a fit on `grid` needs no interpolation, and so is exact on the basis."""
        from banach import Grid
        from banach_plugins.stages.bases.families import points_needed

        if not isinstance(grid, Grid):
            return False
        terms = self._terms(Field(grid.domain))
        return all(points >= points_needed(self.kind, axis, terms) for axis, points in grid.axes)

    def _basis(self, space: Field) -> TensorBasis:
        from banach import Normaliser
        from banach_plugins.stages.bases.modules import TensorBasis

        return TensorBasis(Normaliser.identity(space.channels), self.kind, self._terms(space))


class _BasisEncoder(_InBasis, Encoder):
    forms = ("grid", "points")

    def output_type(self, problem: Problem) -> Vector:
        return self._coefficients(problem.input)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine", "refinement", *["projection"] * self._is_resolved(site.sampling.input)]

    def enlargements(self, site: Site[Any, Any]) -> list[str]:
        return [f"encoder.terms={2 * self._terms(site.input) - 1}"]

    def build(self, site: Site[Field, Vector], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.bases.modules import Coefficients

        return Coefficients(self._basis(site.input))


class _BasisDecoder(_InBasis, Decoder):
    invertible = True

    def input_type(self, problem: Problem, encoded: Type) -> Vector:
        return self._coefficients(problem.output)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine", *["projection"] * self._is_resolved(site.sampling.output)]

    def enlargements(self, site: Site[Any, Any]) -> list[str]:
        return [f"decoder.terms={2 * self._terms(site.output) - 1}"]

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.bases.modules import Series

        return Series(self._basis(site.output))


@final
class FourierEncoder(_BasisEncoder):
    """The input's Fourier coefficients; on an axis that is not periodic, its cosine ones."""

    kind = "fourier"


@final
class FourierDecoder(_BasisDecoder):
    """A series of cosines and sines; on an axis that is not periodic, of cosines."""

    kind = "fourier"


@final
class LegendreEncoder(_BasisEncoder):
    """The input's coefficients in Legendre polynomials, by least squares."""

    kind = "legendre"


@final
class LegendreDecoder(_BasisDecoder):
    """A series of Legendre polynomials, which suits smooth outputs that are not periodic."""

    kind = "legendre"


@final
class InterpolationEncoder(_BasisEncoder):
    """The values of the input's best fit at Chebyshev nodes; on a periodic axis, at even ones."""

    kind = "interpolation"


@final
class InterpolationDecoder(_BasisDecoder):
    """The polynomial through values at Chebyshev nodes; on a periodic axis, the Fourier sum."""

    kind = "interpolation"
