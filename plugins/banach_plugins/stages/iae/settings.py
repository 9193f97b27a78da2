"""Settings of IAE-Net."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, final

from banach import Field, Size
from banach.components import Between, Claim, Problem, Recipe, SearchSpace, Signature, Site
from banach.settings import Depth
from banach_plugins.stages.field_networks import Sizes, as_setting, check_one_for_each_axis
from banach_plugins.stages.fno.settings import WithFourierLayers

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach_plugins.stages.iae.modules import BlockSizes

#: By the domain's dimension. In frequency, the last axis has one sign and so needs fewer nodes.
_DEFAULT_NODES = {1: 32, 2: 8, 3: 4}
_NODES_IN_FREQUENCY = {1: (24,), 2: (9, 5), 3: (5, 5, 3)}
#: A block's products double the frequencies, and this many points to a wave still resolve those.
_POINTS_TO_A_WAVE = 4


@final
class Iae(WithFourierLayers):
    """IAE-Net: blocks of integral autoencoders in space and frequency (Ong, Shen and Yang, 2022).

    An autoencoder reduces a function to a few latent nodes, by `z_j = ∫ κ_j(h(x), x) h(x) dx` with
    a learned kernel `κ`. It mixes the nodes, and expands them to a function again. Each block
    merges a pointwise path, an autoencoder in space and one in frequency. Two Fourier layers
    follow the last block. The width is the encoder's, and 12 to 32 is usual.

    It integrates with quadrature weights and true coordinates, on a fixed band of frequencies, so
    it converges as the grid is refined. It needs fields on a grid. It is meant for maps that are
    global and not convolutions, as in scattering: give those about two `nodes` to each wave.
    """

    kind = "iae"
    recipe = Recipe(
        optimizer="soap",
        optimizer_settings={"longest_axis": 128},
        learning_rate=1e-2,
        batch_size=8,
        epochs=20,
    )
    default_modes: ClassVar[Mapping[int, int]] = {1: 16, 2: 3, 3: 2}

    modes: Sizes | None = None
    """Frequencies that the two last layers keep, for each axis and sign. By default 16, 3 or 2 in
    one, two or three dimensions."""
    nodes: Size | None = None
    """The spatial autoencoder's latent nodes on each axis. By default 32, 8 or 4 in one, two or
    three dimensions, and at most `kernel_width`."""
    band: Sizes | None = None
    """The Fourier path's highest frequency: one number, or one for each axis. By default a quarter
    of the training grid's points."""
    kernel_width: Size | None = None
    """The harmonics of the position that each spatial kernel is a sum of. By default 1.5 times
    the `nodes`, and at most what the training grid resolves."""
    paths: Literal["both", "spatial", "fourier", "neither"] = "both"
    """Which autoencoders a block has. The pointwise path is always there."""
    blocks: Depth = 4
    """The number of blocks."""
    skips: Literal["dense", "residual", "none"] = "dense"
    """What a block reads: all earlier outputs, or the last with or without a bypass."""
    design: Literal[1, 2] = 2
    """Loading sets this to 1 for a model that Banach 0.2 saved, whose blocks were built otherwise.
    You never write it."""

    @classmethod
    def from_format_1(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {**settings, "design": 1}

    def check(self, signature: Signature) -> None:
        super().check(signature)
        check_one_for_each_axis("band", self.band, signature.require_same_mesh())

    def resolved(self, site: Site[Field, Field]) -> Self:
        settled = {
            "nodes": self._nodes(site),
            "kernel_width": self._kernel_width(site),
            "band": as_setting(self._band_limits(site)),
        }
        return super().resolved(site).model_copy(update=settled)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        if self.design == 1 and site.input.channels <= 2:
            return []  # its layer norm makes two channels a sign, whose jumps converge erratically
        return ["refinement"]

    def enlargements(self, site: Site[Any, Any]) -> list[str]:
        return [
            f"encoder.width={2 * site.input.channels}",
            f"approximator.nodes={2 * self._nodes(site)}",
            f"approximator.blocks={2 * self.blocks}",
        ]

    def search_space(self, problem: Problem) -> SearchSpace:
        usual = _DEFAULT_NODES[problem.output.domain.dimension]
        return {"nodes": Between(usual // 2, 3 * usual), "blocks": Between(2, 6)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.iae.first_design import FirstIaeNetwork
        from banach_plugins.stages.iae.modules import IaeNetwork

        outputs, last_band = site.output.channels, self._band(site)
        shared: dict[str, Any] = {"blocks": self.blocks, "skips": self.skips, "key": key}
        if self.design == 1:
            return FirstIaeNetwork(
                site.input, outputs, last_band, nodes=self._nodes(site), **shared
            )
        return IaeNetwork(self._sizes(site), outputs, last_band, **shared)

    def _sizes(self, site: Site[Field, Field]) -> BlockSizes:
        from banach_plugins.stages.fno.transform import Band
        from banach_plugins.stages.grids import network_grid
        from banach_plugins.stages.iae.modules import BlockSizes
        from banach_plugins.stages.iae.positions import LatentAxis

        grid = network_grid(site)
        band = Band.resolved_by(grid, self._band_limits(site), self.padding)
        in_space = []
        for axis, points in grid.axes:
            # Finer harmonics would alias on the training grid, and differ on any other.
            harmonics = min(self._kernel_width(site), max(axis.cells(points) - 1, 1))
            in_space.append(LatentAxis(min(self._nodes(site), harmonics), harmonics, axis.periodic))
        counts = map(min, band.shape, _NODES_IN_FREQUENCY[len(grid.shape)])
        in_frequency = tuple(LatentAxis(count, count, periodic=False) for count in counts)
        for_kernels = map(min, grid.shape, (2 * axis.harmonics for axis in in_space))
        return BlockSizes(
            space=site.input,
            in_space=tuple(in_space) if self.paths in ("both", "spatial") else None,
            in_frequency=in_frequency if self.paths in ("both", "fourier") else None,
            band=band,
            coarsest=tuple(map(max, band.coarsest, for_kernels)),
        )

    def _kernel_width(self, site: Site[Field, Field]) -> int:
        return self.kernel_width or self._nodes(site) * 3 // 2

    def _nodes(self, site: Site[Field, Field]) -> int:
        return self.nodes or _DEFAULT_NODES[site.input.domain.dimension]

    def _band_limits(self, site: Site[Field, Field]) -> tuple[int, ...]:
        from banach_plugins.stages.grids import network_grid

        shape = network_grid(site).shape
        if isinstance(self.band, tuple):
            return self.band
        return tuple(self.band or max(points // _POINTS_TO_A_WAVE, 1) for points in shape)
