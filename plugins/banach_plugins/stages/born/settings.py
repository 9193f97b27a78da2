from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, final

from banach import Approximator, Field, Size
from banach.components import Claim, Recipe, Signature, Site
from banach.settings import Depth

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule


@final
class Born(Approximator):
    """A learned Born series: pointwise products, in turn with Green's functions of the whole box.

    Each layer gathers fluxes and sources into a few potentials, spreads those by a multiplier that
    is smooth in frequency, and gates the state with them and their gradients. That is how an
    iterative solver treats a rough coefficient, so it suits elliptic problems. The weights do not
    grow with the modes. The width is the encoder's.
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

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.born.modules import BornNetwork

        return BornNetwork(self, site, key=key)
