"""Settings of IAE-Net's two integral transforms, as stages of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, final

from annotated_types import Ge

from banach import Decoder, Encoder, Field, Size, Vector
from banach.components import Between, Claim, Problem, SearchSpace, Site
from banach.spaces import Type
from banach_plugins.stages.claims import on_points

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule, EncoderModule

#: After layer normalisation, fewer than three numbers would keep nothing but a sign.
Width = Annotated[Size, Ge(3)]


@final
class IntegralEncoder(Encoder):
    """The integrals z_j = ∫ κ_j(a(x), x) a(x) dx of the lifted input a, with a learned kernel κ.

    This is the encoder of IAE-Net (Ong, Shen and Yang, 2022). It integrates with the mesh's
    quadrature weights and interpolates nothing, so it suits inputs whose grid or points differ from
    sample to sample. The encoding has `width × nodes` numbers.
    """

    kind = "integral"
    forms = ("grid", "points")

    width: Width = 8
    """The channels of the lifted input."""
    nodes: Width = 32
    """The number of integrals of each channel."""

    def output_type(self, problem: Problem) -> Vector:
        return Vector(self.width * self.nodes)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", "point-order", *on_points(site, "remeshing")]

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"width": Between(4, 16), "nodes": Between(16, 64, multiple=8)}

    def build(self, site: Site[Field, Vector], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.integral.modules import KernelIntegrals

        return KernelIntegrals(site.input, self.width, self.nodes, key=key)


@final
class IntegralDecoder(Decoder):
    """The sum Σ κ_j(g, y) z_j at any point y, with a learned kernel κ and a summary g of z.

    This is the decoder of IAE-Net (Ong, Shen and Yang, 2022). The kernel depends on the latent
    vector, so its basis adapts to each sample. It reads `width × nodes` numbers.
    """

    kind = "integral"

    width: Width = 8
    """The channels of the sum, which a small network then narrows."""
    nodes: Width = 32
    """The number of terms."""

    def input_type(self, problem: Problem, encoded: Type) -> Vector:
        return Vector(self.width * self.nodes)

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"width": Between(4, 16), "nodes": Between(16, 64, multiple=8)}

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.integral.modules import KernelSum

        return KernelSum(site.output, self.width, self.nodes, key=key)
