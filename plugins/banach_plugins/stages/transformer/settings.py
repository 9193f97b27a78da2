"""Settings of the transformer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, final

from banach import BanachError, Field, Size
from banach.components import (
    Between,
    Candidate,
    Claim,
    OneOf,
    Problem,
    Recipe,
    SearchSpace,
    Signature,
    Site,
)
from banach.settings import Depth
from banach_plugins.stages.claims import on_points
from banach_plugins.stages.field_networks import check_one_for_each_axis
from banach_plugins.stages.fno.settings import WithFourierLayers

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.geometry import Sampling


@final
class Transformer(WithFourierLayers):
    """Attention without softmax, Q ∫ KᵀV, in time linear in the number of points (Cao, 2021).

    The queries `Q`, keys `K` and values `V` are affine in the state, and each head also carries the
    coordinates. The integral has quadrature weights, so it takes grids and point sets alike. On a
    grid, two Fourier layers follow; on a point set, `modes` and `padding` are not used.

    The width is the encoder's, and each head needs 3 or more of its channels.
    """

    kind = "transformer"
    recipe = Recipe(optimizer="soap", learning_rate=1e-2, points=4096)

    attention: Literal["galerkin", "fourier"] = "galerkin"
    """Whether K and V are normalised, or Q and K."""
    layers: Depth = 4
    """The number of attention layers."""
    heads: Size = 1
    """The number of heads, among which the width is divided."""

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        if problem.input.form == "scalars":  # methods on vectors suit them, and are far cheaper
            return []
        sections = {"encoder": "lift", "approximator": cls.kind, "decoder": "project"}
        return [Candidate("transformer", sections, instead_of="fno")]

    def check(self, signature: Signature) -> None:
        space = signature.require_same_mesh(scattered=True)
        check_one_for_each_axis("modes", self.modes, space)
        if space.channels % self.heads != 0 or space.channels < 3 * self.heads:
            raise BanachError(
                f"expected a width that gives each of {self.heads} heads the same 3 or more "
                f"channels, found {space.channels}",
                hint="change the heads, or the encoder's width",
                key=("heads",),
            )

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", *on_points(site, "remeshing", "point-order")]

    def search_space(self, problem: Problem) -> SearchSpace:
        return super().search_space(problem) | {"layers": Between(2, 6), "heads": OneOf((1, 2, 4))}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.transformer.modules import AttentionNetwork

        return AttentionNetwork(
            site.input,
            site.output.channels,
            self._band(site) if site.input.layout == "grid" else None,
            heads=self.heads,
            galerkin=self.attention == "galerkin",
            layers=self.layers,
            key=key,
        )
