"""Learned integral transforms: IAE-Net, and its encoder and decoder as stages of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal, final

from annotated_types import Ge

from banach import Decoder, Encoder, Field, Size, Vector
from banach.components import Claim, Problem, Site
from banach.spaces import Type

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule, EncoderModule

Skips = Literal["dense", "residual", "none"]
#: Normalised, fewer than three numbers would keep nothing but a sign.
Width = Annotated[Size, Ge(3)]

_DEFAULT_NODES = {1: 32, 2: 8, 3: 4}


@final
class IntegralEncoder(Encoder):
    """The integrals z_j = ∫ κ_j(a(x), x) a(x) dx of the lifted input a, with a learned kernel κ.

    The input may be on any grid or at irregular points.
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
        return ["refinement", "point-order"]

    def build(self, site: Site[Field, Vector], key: PRNGKeyArray) -> EncoderModule:
        from banach_plugins.stages.integral.modules import Integrals

        return Integrals(site.input, self.width, self.nodes, key=key)


@final
class IntegralDecoder(Decoder):
    """The sum Σ κ_j(g, y) z_j at any point y, with a learned kernel κ and a summary g of z."""

    kind = "integral"

    width: Width = 8
    """The channels of the sum, which a small network then narrows."""
    nodes: Width = 32
    """The number of terms."""

    def input_type(self, problem: Problem, encoded: Type) -> Vector:
        return Vector(self.width * self.nodes)

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.integral.modules import Superposition

        return Superposition(site.output, self.width, self.nodes, key=key)
