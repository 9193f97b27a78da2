"""Settings of the gated filter network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le

from banach import Count, Field
from banach.components import Between, Candidate, Problem, Recipe, SearchSpace, Site
from banach.settings import Depth
from banach_plugins.stages.convolutional.settings import OnOwnGrid

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.geometry import Sampling

#: On fewer training steps a closed form may well win, so `init` must compare the two.
_ENOUGH_STEPS = 200


@final
class GatedFilters(OnOwnGrid):
    """Residual layers that multiply filtered fields, with filters that are both local and global.

    Each layer adds `B [tanh(a) × b, z]` to h, where `z = K ∗ P h` and `(a, b) = A [h, z]`. Each
    filter in `K` is a learned sum of Gaussians and their derivatives, from the width of a cell to
    that of the domain. So one layer can form a term such as `u·∇ω`, with the velocity u found from
    the whole of ω. The width is the encoder's, and 12 to 32 is usual.

    It needs fields on a grid, which may be periodic or bounded. It is the first network to try for
    a step in time, with the decoder `affine`. Every input is first interpolated to the network's
    own grid, so finer inputs add no detail.
    """

    kind = "gated-filters"
    recipe = Recipe(optimizer="soap", learning_rate=1e-2, batch_size=4, epochs=10, steps=3000)

    layers: Depth = 4
    """The number of layers. A step in which the state moves far needs more."""
    scales: Annotated[Count, Ge(2), Le(32)] = 8
    """The number of widths of the Gaussians. The first is zero, for the exact derivatives."""
    order: Annotated[Count, Le(4)] = 2
    """The highest order of a Gaussian's derivative. Sums of widths give the higher ones."""

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        if problem.stepping is None:
            return []
        # Each channel of the state needs room for its derivatives.
        width = min(max(16, 6 * problem.output.channels), 64)
        sections = {
            "encoder": {"kind": "lift", "width": width},
            "approximator": cls.kind,
            "decoder": "affine",
        }
        if sampling.count < _ENOUGH_STEPS:
            return [Candidate(cls.kind, sections)]
        note = "This network suits steps in time. For less error, set training.minutes."
        return [Candidate(cls.kind, sections, is_preferred=True, note=note)]

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"layers": Between(2, 8), "scales": Between(4, 12)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.gated_filters.filters import FilterBasis
        from banach_plugins.stages.gated_filters.modules import GatedFilterNetwork

        basis = FilterBasis(self._grid(site), self.scales, self.order)
        width, outputs = site.input.channels, site.output.channels
        return GatedFilterNetwork(basis, width, outputs, self.layers, key=key)
