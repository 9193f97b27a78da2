"""Settings of the learned Born series."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, final

from banach import Field, Size
from banach.components import Between, Claim, Problem, Recipe, SearchSpace, Signature, Site
from banach.settings import Depth
from banach_plugins.stages.field_networks import FieldNetwork

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule


@final
class Born(FieldNetwork):
    """A learned Born series: pointwise products, in turn with Green's functions of the whole box.

    Each layer makes sources `f` and fluxes `q` from the state `h`, and solves for a few potentials
    `φ = G (f − ∇·q)`. It then adds `W (tanh(A z) ⊙ B z)` to the state, where `z = (h, φ, ∇φ)`.
    `G` is a multiplier that is smooth in frequency, and starts as the inverse Laplacian. An
    iterative solver treats a rough coefficient in this way, so the network suits elliptic problems
    such as Darcy flow.

    It needs fields on a grid. Its width is the encoder's. More `modes` add no weights, so raise
    them freely for a fine grid.
    """

    kind = "born"
    recipe = Recipe(
        optimizer="soap",
        optimizer_settings={"weight_decay": 0.01},
        learning_rate=1e-2,
        batch_size=4,
        epochs=6,
    )

    layers: Depth = 6
    """The number of gated layers."""
    potentials: Size = 3
    """How many potentials each layer has."""
    modes: Size = 48
    """Frequencies kept on each axis, as far as the training grid resolves them."""
    walls: Literal["zero", "no-flux"] = "zero"
    """What the potentials do at the ends of an axis that is not periodic. The output is free."""

    def check(self, signature: Signature) -> None:
        signature.require_same_mesh()

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", "shift-equivariance"]

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"layers": Between(3, 12), "potentials": Between(2, 6)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.born.modules import BornNetwork
        from banach_plugins.stages.born.waves import Waves
        from banach_plugins.stages.grids import network_grid

        return BornNetwork(
            Waves.resolved_by(network_grid(site), self.modes, zero_walls=self.walls == "zero"),
            width=site.input.channels,
            outputs=site.output.channels,
            potentials=self.potentials,
            layers=self.layers,
            key=key,
        )
