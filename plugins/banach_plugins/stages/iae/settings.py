"""Learned integral transforms: IAE-Net, and its encoder and decoder as stages of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, final

from banach import Approximator, Field, Size
from banach.components import Claim, Recipe, Signature, Site
from banach.settings import Depth, Fraction

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule

Skips = Literal["dense", "residual", "none"]
#: Normalised, fewer than three numbers would keep nothing but a sign.
from banach_plugins.stages.integral.settings import Width

_DEFAULT_NODES = {1: 32, 2: 8, 3: 4}


@final
class Iae(Approximator):
    """IAE-Net: blocks of integral autoencoders in space and frequency (Ong, Shen and Yang, 2022).

    Each block merges a pointwise, a spatial and a Fourier path, and two Fourier layers follow the
    last. Unlike the authors' network, it integrates with quadrature weights and true coordinates
    on a fixed band of frequencies, so it converges as the grid is refined. It also has GELU for
    ReLU, and no dropout. The width is the encoder's.
    """

    kind = "iae"
    recipe = Recipe(optimizer="soap", learning_rate=1e-2, batch_size=10, epochs=20)

    nodes: Width | None = None
    """Latent nodes on each axis. By default 32, 8 or 4 in one, two or three dimensions."""
    blocks: Depth = 4
    """The number of blocks."""
    skips: Skips = "dense"
    """What a block reads: all earlier outputs, or the last with or without a bypass."""
    modes: Size | None = None
    """The band of the Fourier path and layers, as for `fno`."""
    padding: Fraction = 0.25
    """The gap, as a share of its length, that keeps the ends of a non-periodic axis apart."""

    def check(self, signature: Signature) -> None:
        if signature.require_same_mesh().channels < 3:
            raise signature.mismatch("a width of 3 or more")

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement"]

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.fno.transform import Band
        from banach_plugins.stages.iae.modules import IaeNetwork

        domain = site.input.domain
        band = Band.resolved_by(domain, site.sampling.input.shape, self.modes, self.padding)
        nodes = self.nodes or _DEFAULT_NODES[domain.dimension]
        return IaeNetwork(
            site.input, site.output.channels, band, nodes, self.blocks, self.skips, key=key
        )
