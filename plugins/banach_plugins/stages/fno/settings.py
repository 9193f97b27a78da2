from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from banach import Approximator, Field, Size
from banach.components import Candidate, Claim, Problem, Recipe, Signature, Site
from banach.settings import Depth, Fraction

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.geometry import Sampling


class _Fourier(Approximator):
    if TYPE_CHECKING:  # each declares it, with a default of its own
        modes: Size | None

    padding: Fraction = 0.25
    """The gap, as a share of its length, that keeps the ends of a non-periodic axis apart."""

    def check(self, signature: Signature) -> None:
        signature.require_same_mesh()

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", "shift-equivariance"]

    def enlargements(self, site: Site[Field, Field]) -> list[str]:
        width = site.input.channels
        if self.modes and 4 * self.modes <= min(2 * width, *site.sampling.input.shape):
            return [f"approximator.modes={2 * self.modes}"]
        return list(super().enlargements(site))


@final
class Fno(_Fourier):
    """The Fourier neural operator: layers of GELU(A h + F⁻¹ R F h) (Li et al., 2021).

    R mixes the channels of each low frequency. The width is the encoder's.
    """

    kind = "fno"
    recipe = Recipe(learning_rate=1e-2, optimizer_settings={"weight_decay": 0.3})

    modes: Size | None = None
    """Frequencies kept for each axis and sign. By default 16, 12 or 6 in one, two or three
    dimensions, and at most a third of the training grid. Frequencies that the training grid
    cannot resolve are always left out, since nothing would train them."""
    layers: Depth = 4
    """The number of Fourier layers."""

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        sections = {"encoder": "lift", "approximator": cls.kind, "decoder": "project"}
        return [Candidate("fno", sections)]

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.fno.modules import FourierNetwork
        from banach_plugins.stages.fno.transform import Band

        band = Band.resolved_by(
            site.input.domain, site.sampling.input.shape, self.modes, self.padding
        )
        widths = (*[site.input.channels] * self.layers, site.output.channels)
        return FourierNetwork(band, widths, key=key)


@final
class FactorisedFno(_Fourier):
    """The factorised FNO: layers of h + MLP(Σ F⁻¹ R F h), summed over axes (Tran et al., 2023).

    Its weights grow with the sum of the axes' modes, not their product, and the layers share R.
    """

    kind = "ffno"
    recipe = Recipe(optimizer="soap", learning_rate=5e-3)

    modes: Size = 16
    """Frequencies kept for each axis and sign, as far as the training grid resolves them."""
    layers: Depth = 6
    """The number of residual layers."""

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.fno.factorised import FactorisedNetwork
        from banach_plugins.stages.fno.transform import Band

        band = Band.resolved_by(
            site.input.domain, site.sampling.input.shape, self.modes, self.padding
        )
        return FactorisedNetwork(
            band, site.input.channels, site.output.channels, self.layers, key=key
        )
