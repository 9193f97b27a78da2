from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, final

from banach import Approximator, BanachError, Field, Size
from banach.components import Candidate, Claim, Problem, Recipe, Signature, Site
from banach.settings import Depth, Fraction

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.geometry import Sampling


@final
class Transformer(Approximator):
    """Attention without softmax, Q ∫ KᵀV, in time linear in the number of points (Cao, 2021).

    The integral has quadrature weights, and each head also carries the coordinates. On a grid,
    two Fourier layers follow. The width is the encoder's.
    """

    kind = "transformer"
    recipe = Recipe(optimizer="soap", learning_rate=5e-3)

    attention: Literal["galerkin", "fourier"] = "galerkin"
    """Whether K and V are normalised, or Q and K."""
    layers: Depth = 4
    """The number of attention layers."""
    heads: Size = 1
    """The number of heads, among which the width is divided."""
    modes: Size | None = None
    """The band of the Fourier layers, as for `fno`."""
    padding: Fraction = 0.25
    """The gap, as a share of its length, that keeps the ends of a non-periodic axis apart."""

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        sections = {"encoder": "lift", "approximator": cls.kind, "decoder": "project"}
        return [Candidate("transformer", sections, instead_of="fno")]

    def check(self, signature: Signature) -> None:
        width = signature.require_same_mesh(scattered=True).channels
        if width % self.heads or width < 3 * self.heads:
            raise BanachError(
                f"expected a width that gives each of {self.heads} heads the same 3 or more "
                f"channels, found {width}",
                hint="change the heads, or the encoder's width",
                key=("heads",),
            )

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", *["point-order"] * (site.input.layout == "points")]

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.transformer.modules import AttentionNetwork

        return AttentionNetwork(self, site, key=key)
