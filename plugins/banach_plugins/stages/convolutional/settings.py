"""Networks whose stencils are tied to a grid. Every input is first interpolated to that grid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Approximator, Field
from banach.components import Claim, Recipe, Signature, Site
from banach.settings import Depth, Resolution

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule, Grid


class _Convolutional(Approximator):
    recipe = Recipe(optimizer="soap", learning_rate=5e-3, epochs=20)

    resolution: Resolution | None = None
    """Points on each axis of the network's own grid. By default the training inputs'."""

    def check(self, signature: Signature) -> None:
        signature.require_same_mesh()

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement"]

    def _grid(self, site: Site[Field, Field]) -> Grid:
        from banach import Grid

        return Grid.of(site.input.domain, self.resolution or site.sampling.input.shape)


@final
class Unet(_Convolutional):
    """A U-Net: convolutions on a ladder of halved grids (Ronneberger et al., 2015).

    The width is the encoder's on the finest grid, and twice that below. Every input is first
    interpolated to the network's grid, so finer inputs add no detail.
    """

    kind = "unet"

    levels: Depth | None = None
    """The most times that the grid is halved. By default, until 8 or fewer points remain."""

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.convolutional.modules import UNetwork

        grid = self._grid(site)
        possible = (max(grid.shape) - 1).bit_length()
        levels = min(self.levels or max(possible - 3, 1), possible)
        return UNetwork(grid, site.input.channels, site.output.channels, levels, key=key)


@final
class Resnet(_Convolutional):
    """A residual network of dilated convolutions, with interpolation to and from its grid.

    The dilation doubles from block to block, up to a quarter of the grid, and then starts again.
    """

    kind = "resnet"

    blocks: Depth = 7
    """The number of residual blocks, each of two convolutions."""

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.convolutional.modules import ResidualNetwork

        channels = site.input.channels, site.output.channels
        return ResidualNetwork(self._grid(site), *channels, self.blocks, key=key)
