"""Settings of the networks whose stencils are tied to one grid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, final

from banach import Field
from banach.components import Between, Claim, Problem, Recipe, SearchSpace, Signature, Site
from banach.settings import Depth
from banach_plugins.stages.field_networks import (
    FieldNetwork,
    Resolutions,
    as_setting,
    check_one_for_each_axis,
)

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule, Grid


class OnOwnGrid(FieldNetwork):
    """A network that counts in the points of its own grid, to which inputs are interpolated."""

    recipe = Recipe(optimizer="soap", learning_rate=5e-3, epochs=20)

    resolution: Resolutions | None = None
    """Points on each axis of the network's own grid: one number, or one for each axis. By default
    the training inputs'. If the training grid is stretched, so is this one."""

    def check(self, signature: Signature) -> None:
        check_one_for_each_axis("resolution", self.resolution, signature.require_same_mesh())

    def resolved(self, site: Site[Field, Field]) -> Self:
        return self.model_copy(update={"resolution": as_setting(self._grid(site).shape)})

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement"]

    def _grid(self, site: Site[Field, Field]) -> Grid:
        from banach_plugins.stages.grids import network_grid, resized

        trained = network_grid(site)
        return resized(trained, self.resolution or trained.shape)


@final
class Unet(OnOwnGrid):
    """A U-Net: convolutions on a ladder of halved grids (Ronneberger et al., 2015).

    Each level has a residual block on the way down and another on the way up, and adds the next
    coarser level's result between them. The width is the encoder's on the finest grid, and twice
    that below.

    It needs fields on a grid, and suits outputs with sharp local detail. Every input is first
    interpolated to the network's own grid, so finer inputs add no detail.
    """

    kind = "unet"

    levels: Depth | None = None
    """The most times that the grid is halved. By default, until 8 or fewer points remain."""

    def resolved(self, site: Site[Field, Field]) -> Self:
        return super().resolved(site).model_copy(update={"levels": self._levels(site)})

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"levels": Between(2, 6)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.convolutional.modules import UNetwork

        width, outputs = site.input.channels, site.output.channels
        return UNetwork(self._grid(site), width, outputs, self._levels(site), key=key)

    def _levels(self, site: Site[Field, Field]) -> int:
        halvings_to_one_point = (max(self._grid(site).shape) - 1).bit_length()
        halvings_to_eight_points = max(halvings_to_one_point - 3, 1)
        return min(self.levels or halvings_to_eight_points, halvings_to_one_point)


@final
class Resnet(OnOwnGrid):
    """A residual network of dilated convolutions, with interpolation to and from its grid.

    Each block is `h + C₂ GELU(C₁ h)`, for two convolutions of three points on each axis. The
    dilation doubles from block to block, up to a quarter of the grid, and then starts again. The
    width is the encoder's.

    It needs fields on a grid. Each output sees the whole domain once there are about
    `log₂(resolution)` blocks.
    """

    kind = "resnet"
    recipe = Recipe(optimizer="soap", learning_rate=1e-2, epochs=20)

    blocks: Depth = 7
    """The number of residual blocks, each of two convolutions."""

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"blocks": Between(3, 12)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.convolutional.modules import ResidualNetwork

        width, outputs = site.input.channels, site.output.channels
        return ResidualNetwork(self._grid(site), width, outputs, self.blocks, key=key)
