"""Settings of token attention."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, final

from annotated_types import Ge, Le

from banach import BanachError, Field, Size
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
from banach.settings import Depth
from banach_plugins.stages.claims import on_points
from banach_plugins.stages.field_networks import FieldNetwork

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.geometry import Sampling

_ON_MESHES = {
    "encoder": {"kind": "lift", "width": 48},
    "decoder": {"kind": "project", "hidden": 48},
    "training": {"minutes": 10, "schedule": "linear"},
}
_NOTE = (
    "The cases have unlike meshes, so the method is a network whose answer converges as a mesh is "
    "refined. It needs too long to be tried here. For a lower error, raise `training.minutes`."
)


@final
class TokenAttention(FieldNetwork):
    """Attention through a few learned tokens, in time linear in the number of points.

    Each layer gathers the state `h(x)` into tokens, `t_j = ∫ exp(q_j·h) h dx / ∫ exp(q_j·h) dx`.
    The tokens attend to each other. Each point then attends to the tokens, with other weights than
    those that gathered it, and passes a small network. This is the latent attention of the
    Perceiver (Jaegle et al., 2021), written as an integral.

    The integrals have quadrature weights, so the answer converges as a mesh is refined, evenly or
    not. It takes grids and point sets, and is the first network to try on meshes. The width is the
    encoder's. If the error stays high, train for longer before you make it larger.
    """

    kind = "token-attention"
    recipe = Recipe(
        optimizer="soap",
        optimizer_settings={"refresh": 20},
        learning_rate=5e-3,
        batch_size=4,
        steps=4000,
        points=4096,
    )

    tokens: Size = 32
    """The number of tokens in each layer."""
    layers: Depth = 4
    """The number of layers."""
    heads: Size = 4
    """The number of heads in the attention among tokens. They divide the width."""
    harmonics: Annotated[int, Ge(0), Le(64)] = 4
    """How many sines and cosines of each coordinate are inputs. More resolve finer detail."""

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        from banach import Grid

        if problem.input.layout != "points":
            return []
        sections = {"encoder": "lift", "approximator": cls.kind, "decoder": "project"}
        # If each case has its own mesh, a closed form must interpolate, and loses the fine parts.
        has_own_points = isinstance(sampling.input, Grid) and problem.output.layout == "points"
        if not has_own_points or sampling.nodes is not None:
            return [Candidate(cls.kind, sections, cost=90)]
        return [Candidate(cls.kind, sections | _ON_MESHES, cost=90, is_preferred=True, note=_NOTE)]

    def check(self, signature: Signature) -> None:
        width = signature.require_same_mesh(scattered=True).channels
        if width % self.heads != 0 or width < 2:
            raise BanachError(
                f"expected a width of 2 or more that {self.heads} heads divide, found {width}",
                hint="change the heads, or the encoder's width",
                key=("heads",),
            )

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", *on_points(site, "remeshing", "point-order")]

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"tokens": Between(16, 64, multiple=8), "layers": Between(2, 6)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.token_attention.modules import TokenNetwork

        return TokenNetwork(
            site.input,
            site.output.channels,
            tokens=self.tokens,
            heads=self.heads,
            layers=self.layers,
            harmonics=self.harmonics,
            key=key,
        )
