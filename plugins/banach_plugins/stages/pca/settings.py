"""Settings of the stages in the principal components of the training functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Decoder, Encoder, Field, Size, Vector
from banach.components import Between, Claim, Problem, SearchSpace, Site
from banach.spaces import Type
from banach_plugins.stages.claims import on_points

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule, EncoderModule
    from banach.geometry import Sampling

_MOST_DRAFTED_COMPONENTS = 128


@final
class PcaEncoder(Encoder):
    """The input's coefficients on the leading principal components (Bhattacharya et al., 2021).

    Coefficient `k` is `⟨u − ū, φ_k⟩`, where `ū` is the mean training input and the `φ_k` are the
    leading eigenfunctions of the inputs' covariance. The inner product is that of L², with the
    mesh's quadrature weights, after each channel is scaled to unit variance. An input on another
    mesh is first interpolated to the training mesh.

    It suits inputs that a few tens of components describe. `banach diagnose` says whether there
    are too few.
    """

    kind = "pca"
    forms = ("grid", "points", "scalars")
    trainable = False

    components: Size = 64
    """The number of components. Any beyond the data's rank are zero."""

    def output_type(self, problem: Problem) -> Vector:
        return Vector(self.components)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine", "projection", "refinement", *on_points(site, "remeshing")]

    def fit_memory(self, site: Site[Field, Vector]) -> int:
        from banach_plugins.stages.pca.svd import memory_needed

        values = site.input.channels * site.sampling.input.size
        return memory_needed(site.sampling.count, values, self.components)

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"components": Between(4, 256)}

    def build(self, site: Site[Field, Vector], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.pca.modules import PcaBasis, PcaCoefficients

        basis = PcaBasis.empty(self.components, site.input.channels, site.sampling.input)
        return PcaCoefficients(basis)


@final
class PcaDecoder(Decoder):
    """The mean output plus a combination of the outputs' leading principal components.

    The output is `v̄ + Σ c_k ψ_k`, where `v̄` is the mean training output and the `ψ_k` are the
    leading eigenfunctions of the outputs' covariance. Points off the training mesh are
    interpolated.

    It suits smooth outputs. A front that moves from sample to sample needs many components, and
    `nomad` or `project` then does better.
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

    def fit_memory(self, site: Site[Vector, Field]) -> int:
        from banach_plugins.stages.pca.svd import memory_needed

        values = site.output.channels * site.sampling.output.size
        return memory_needed(site.sampling.count, values, self.components)

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"components": Between(16, 256)}

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.pca.modules import PcaBasis, PcaSeries

        basis = PcaBasis.empty(self.components, site.output.channels, site.sampling.output)
        return PcaSeries(basis)


def pca_sections(approximator: str, problem: Problem, sampling: Sampling) -> dict[str, Any]:
    """A spec's stages, with `approximator` between as many components as the data can have."""

    def pca(values: int) -> dict[str, Any]:
        return {"kind": "pca", "components": min(values, sampling.count, _MOST_DRAFTED_COMPONENTS)}

    return {
        "encoder": pca(problem.input.channels * sampling.input.size),
        "approximator": approximator,
        "decoder": pca(problem.output.channels * sampling.output.size),
    }
