"""Settings of IAE-Net."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Self, final

from banach import Field
from banach.components import Claim, Recipe, Signature, Site
from banach.settings import Depth
from banach_plugins.stages.fno.settings import WithFourierLayers
from banach_plugins.stages.integral.settings import Width

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule

#: By the domain's dimension.
_DEFAULT_NODES = {1: 32, 2: 8, 3: 4}


@final
class Iae(WithFourierLayers):
    """IAE-Net: blocks of integral autoencoders in space and frequency (Ong, Shen and Yang, 2022).

    An autoencoder reduces each axis to a few latent nodes, by `z_j = ∫ κ_j(h(x), x) h(x) dx` with
    a learned kernel `κ`. It mixes the nodes, and expands each axis again. Each block merges a
    pointwise path, an autoencoder in space and one in frequency. Two Fourier layers follow the
    last block. The width is the encoder's.

    Unlike the authors' network, it integrates with quadrature weights and true coordinates on a
    fixed band of frequencies, so it converges as the grid is refined. It also has GELU for ReLU,
    and no dropout. It needs fields on a grid, and a width of 3 or more. It is meant for outputs
    that oscillate, as in scattering and the separation of signals.
    """

    kind = "iae"
    recipe = Recipe(optimizer="soap", learning_rate=1e-2, batch_size=10, epochs=20)

    nodes: Width | None = None
    """Latent nodes on each axis. By default 32, 8 or 4 in one, two or three dimensions."""
    blocks: Depth = 4
    """The number of blocks."""
    skips: Literal["dense", "residual", "none"] = "dense"
    """What a block reads: all earlier outputs, or the last with or without a bypass."""

    def check(self, signature: Signature) -> None:
        super().check(signature)
        if signature.require_same_mesh().channels < 3:
            raise signature.mismatch("a width of 3 or more")

    def resolved(self, site: Site[Field, Field]) -> Self:
        return super().resolved(site).model_copy(update={"nodes": self._nodes(site)})

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement"]

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.iae.modules import IaeNetwork

        return IaeNetwork(
            site.input,
            site.output.channels,
            self._band(site),
            nodes=self._nodes(site),
            blocks=self.blocks,
            skips=self.skips,
            key=key,
        )

    def _nodes(self, site: Site[Field, Field]) -> int:
        return self.nodes or _DEFAULT_NODES[site.input.domain.dimension]
