"""Settings of the Fourier neural operators, and the band that other networks share with them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, final

from banach import Field, Size
from banach.components import (
    Between,
    Candidate,
    Claim,
    Problem,
    Recipe,
    SearchSpace,
    Signature,
    Site,
)
from banach.settings import Depth, Fraction
from banach_plugins.stages.field_networks import (
    FieldNetwork,
    Sizes,
    as_setting,
    check_one_for_each_axis,
)

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.geometry import Sampling
    from banach_plugins.stages.fno.transform import Band


class WithFourierLayers(FieldNetwork):
    """A network with Fourier layers on a band of low frequencies."""

    #: By the domain's dimension.
    default_modes: ClassVar[Mapping[int, int]] = {1: 16, 2: 12, 3: 6}

    modes: Sizes | None = None
    """Frequencies kept for each axis and sign: one number, or one for each axis. By default 16, 12
    or 6 in one, two or three dimensions, and at most a third of the training grid. Frequencies
    that the training grid cannot resolve are always left out, since nothing would train them."""
    padding: Fraction = 0.25
    """The gap, as a share of its length, that keeps the ends of a non-periodic axis apart."""

    def check(self, signature: Signature) -> None:
        check_one_for_each_axis("modes", self.modes, signature.require_same_mesh())

    def resolved(self, site: Site[Field, Field]) -> Self:
        if site.input.layout != "grid":
            return self
        return self.model_copy(update={"modes": as_setting(self._modes(site))})

    def search_space(self, problem: Problem) -> SearchSpace:
        usual = self.default_modes[problem.output.domain.dimension]
        return {"modes": Between(max(usual // 3, 1), 2 * usual)}

    def _modes(self, site: Site[Field, Field]) -> tuple[int, ...]:
        from banach_plugins.stages.grids import network_grid

        shape = network_grid(site).shape
        if isinstance(self.modes, tuple):
            return self.modes
        if self.modes is not None:
            return (self.modes,) * len(shape)
        return tuple(min(self.default_modes[len(shape)], max(points // 3, 1)) for points in shape)

    def _band(self, site: Site[Field, Field]) -> Band:
        from banach_plugins.stages.fno.transform import Band
        from banach_plugins.stages.grids import network_grid

        return Band.resolved_by(network_grid(site), self._modes(site), self.padding)


class _Fourier(WithFourierLayers):
    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", "shift-equivariance"]

    def enlargements(self, site: Site[Field, Field]) -> list[str]:
        """More modes, if they are few beside the default, the width and the grid."""
        from banach_plugins.stages.grids import network_grid

        modes, shape = max(self._modes(site)), network_grid(site).shape
        has_room = 2 * modes <= site.input.channels and 4 * modes <= min(shape)
        if has_room and modes < self.default_modes[len(shape)]:
            return [f"approximator.modes={2 * modes}"]
        return super().enlargements(site)


@final
class Fno(_Fourier):
    """The Fourier neural operator: layers of GELU(A h + F⁻¹ R F h) (Li et al., 2021).

    `F` is the Fourier transform, `R` mixes the channels of each low frequency, and `A` mixes them
    at each point. The width is the encoder's.

    It needs fields on a grid. On a stretched grid, `F` counts in grid points, so a boundary layer
    keeps its resolution. It is the first network to try on a grid: start with the defaults, and
    raise the width before the modes.
    """

    kind = "fno"
    recipe = Recipe(optimizer="soap", learning_rate=1e-2)

    layers: Depth = 4
    """The number of Fourier layers."""
    rank: Size | None = None
    """Factorises each `R` into so many terms, each a product over the axes and the channels. In
    three dimensions, two to four times the width leaves under a hundredth of the weights."""

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        if problem.input.form == "scalars":  # methods on vectors suit them, and are far cheaper
            return []
        sections = {"encoder": "lift", "approximator": cls.kind, "decoder": "project"}
        return [Candidate("fno", sections)]

    def search_space(self, problem: Problem) -> SearchSpace:
        return super().search_space(problem) | {"layers": Between(2, 6)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.fno.modules import FourierNetwork

        widths = [site.input.channels] * self.layers + [site.output.channels]
        return FourierNetwork(self._band(site), widths, rank=self.rank, key=key)


@final
class FactorisedFno(_Fourier):
    """The factorised FNO: layers of h + MLP(Σ F⁻¹ R F h), summed over axes (Tran et al., 2023).

    Each `F` transforms one axis alone, and all layers share the `R`. So the weights grow with the
    sum of the axes' modes, not with their product. The width is the encoder's.

    It needs fields on a grid. Prefer it to `fno` for many modes or many layers in two or three
    dimensions.
    """

    kind = "ffno"
    recipe = Recipe(optimizer="soap", learning_rate=5e-3)

    modes: Sizes = 16
    """Frequencies kept for each axis and sign, as far as the training grid resolves them: one
    number, or one for each axis."""
    layers: Depth = 6
    """The number of residual layers."""

    def search_space(self, problem: Problem) -> SearchSpace:
        return super().search_space(problem) | {"layers": Between(3, 12)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.fno.factorised import FactorisedNetwork

        width, outputs = site.input.channels, site.output.channels
        return FactorisedNetwork(self._band(site), width, outputs, self.layers, key=key)
