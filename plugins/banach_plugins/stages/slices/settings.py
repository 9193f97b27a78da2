from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Approximator, BanachError, Field, Size
from banach.components import Claim, Recipe, Signature, Site
from banach.settings import Depth

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule


@final
class SliceAttention(Approximator):
    """Transolver's attention among a few learned slices of the domain (Wu et al., 2024).

    Each point is shared among the slices by a softmax of its state. A slice's token is its mean,
    with quadrature weights, so it takes grids and point clouds alike. The width is the encoder's.
    """

    kind = "slice-attention"
    recipe = Recipe(optimizer="soap", learning_rate=5e-3, batch_size=8, epochs=20)

    slices: Size = 16
    """The number of slices in each head."""
    heads: Size = 2
    """The number of heads, among which the width is divided."""
    layers: Depth = 4
    """The number of attention layers."""

    def check(self, signature: Signature) -> None:
        width = signature.require_same_mesh(scattered=True).channels
        if width % self.heads or width < 3:
            raise BanachError(
                f"expected a width of 3 or more that {self.heads} heads divide, found {width}",
                hint="change the heads, or the encoder's width",
                key=("heads",),
            )

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return [
            "refinement",
            "point-order" if site.input.layout == "points" else "shift-equivariance",
        ]

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.slices.modules import SliceNetwork

        return SliceNetwork(self, site.input.channels, site.output.channels, key=key)
