"""Principal components of the training functions, in the L² inner product."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Decoder, Encoder, Field, Size, Vector
from banach.components import Claim, Problem, Site
from banach.spaces import Type

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule, EncoderModule
    from banach.geometry import Sampling

_MOST_DRAFTED_COMPONENTS = 128


def pca_sections(approximator: str, problem: Problem, sampling: Sampling) -> dict[str, Any]:
    """A spec's stages, with `approximator` between as many components as the data can have."""

    def pca(values: int) -> dict[str, Any]:
        return {"kind": "pca", "components": min(values, sampling.count, _MOST_DRAFTED_COMPONENTS)}

    return {
        "encoder": pca(problem.input.channels * sampling.input.size),
        "approximator": approximator,
        "decoder": pca(problem.output.channels * sampling.output.size),
    }


@final
class PcaEncoder(Encoder):
    """The input's coefficients on the leading principal components (Bhattacharya et al., 2021).

    An input at another resolution is first interpolated to the training grid.
    """

    kind = "pca"
    forms = ("grid", "points", "scalars")
    trainable = False

    components: Size = 64
    """The number of components. Any beyond the data's rank are zero."""

    def output_type(self, problem: Problem) -> Vector:
        return Vector(self.components)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine", "projection", "refinement"]

    def build(self, site: Site[Field, Vector], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.pca.modules import Analysis, Basis

        return Analysis(Basis.empty(self.components, site.input.channels, site.sampling.input))


@final
class PcaDecoder(Decoder):
    """The mean output plus a combination of the outputs' leading principal components.

    Points off the training grid are interpolated.
    """

    kind = "pca"
    forms = ("grid", "points", "scalars")
    trainable = False
    invertible = True

    components: Size = 64
    """The number of components. Any beyond the data's rank are zero."""

    def input_type(self, problem: Problem, encoded: Type) -> Vector:
        return Vector(self.components)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine", "projection"]

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.pca.modules import Basis, Synthesis

        return Synthesis(Basis.empty(self.components, site.output.channels, site.sampling.output))
