"""Settings of slice attention."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import BanachError, Field, Size
from banach.components import Between, Claim, Problem, Recipe, SearchSpace, Signature, Site
from banach.settings import Depth
from banach_plugins.stages.field_networks import FieldNetwork

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule


@final
class SliceAttention(FieldNetwork):
    """Transolver's attention among a few learned slices of the domain (Wu et al., 2024).

    Each point is shared among the slices by a softmax `s_j(x)` of its state `h(x)`. The token of a
    slice is its mean, `∫ s_j h dx / ∫ s_j dx`. The tokens attend to each other, and each point
    gets their results back in its own shares. The cost is linear in the number of points.

    The integrals have quadrature weights, so it takes grids and point sets alike. The width is the
    encoder's. Slices can tell places apart only by the encoder's channels, so keep
    `encoder.coordinates` on.
    """

    kind = "slice-attention"
    recipe = Recipe(optimizer="soap", learning_rate=5e-3, batch_size=8, epochs=20, points=4096)

    slices: Size = 16
    """The number of slices in each head."""
    heads: Size = 2
    """The number of heads, among which the width is divided."""
    layers: Depth = 4
    """The number of attention layers."""

    def check(self, signature: Signature) -> None:
        width = signature.require_same_mesh(scattered=True).channels
        if width % self.heads != 0 or width < 3:
            raise BanachError(
                f"expected a width of 3 or more that {self.heads} heads divide, found {width}",
                hint="change the heads, or the encoder's width",
                key=("heads",),
            )

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        if site.input.layout == "points":
            return ["refinement", "remeshing", "point-order"]
        return ["refinement", "shift-equivariance"]

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"slices": Between(8, 64, multiple=8), "layers": Between(2, 8)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.slices.modules import SliceNetwork

        return SliceNetwork(
            site.input.channels,
            site.output.channels,
            slices=self.slices,
            heads=self.heads,
            layers=self.layers,
            key=key,
        )
