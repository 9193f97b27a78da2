"""Settings of anchored tokens."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, final

from annotated_types import Ge, Le

from banach import Approximator, BanachError, Field, Size
from banach.components import Between, Claim, Problem, Recipe, SearchSpace, Signature, Site
from banach.settings import Depth

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule


@final
class AnchoredTokens(Approximator):
    """Tokens at fixed places, which read the input once and then inform each point.

    Token j holds the moments `∫ K_j(x) [1, x − c_j] ⊗ [1, u(x)] dx` of the input in a Gaussian
    window `K_j` about its anchor `c_j`. The anchors are the centres of clusters of the training
    points. Layers mix the tokens. Each point then starts from its own position and input, and
    attends to the tokens, above all the near ones.

    No point's state depends on another's, so a training step computes the output at only a few
    points. That makes it several times cheaper than a step of `token-attention`. It suits a
    thousand or more shapes that lie in about the same place, with smooth input fields or none. On
    few cases it overfits. Use it between `standardise` and `{kind: project, width: 48}`; its width
    is the decoder's.
    """

    kind = "anchored-tokens"
    recipe = Recipe(
        optimizer="soap",
        optimizer_settings={"refresh": 40, "weight_decay": 0.01},
        learning_rate=6e-3,
        batch_size=16,
        steps=4000,
        queries=64,
    )

    tokens: Annotated[Size, Ge(3), Le(1024)] = 32
    """The number of tokens."""
    layers: Depth = 3
    """The number of layers that mix the tokens."""
    reading_layers: Depth = 2
    """The number of layers in which the points attend to the tokens."""
    harmonics: Annotated[int, Ge(0), Le(64)] = 4
    """How many sines and cosines of each coordinate are inputs. More resolve finer detail."""

    def check(self, signature: Signature) -> None:
        space = signature.require_same_mesh(scattered=True)
        if space.layout != "points" or any(axis.periodic for axis in space.domain.axes):
            raise signature.mismatch("fields on scattered points, with no periodic axis")
        width = signature.require(Field)[1].channels
        if width % 4 != 0:
            raise BanachError(
                f"expected the decoder to read a multiple of 4 channels, found {width}",
                hint="use the decoder {kind: project, width: 48}",
            )

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["refinement", "remeshing", "point-order"]

    def enlargements(self, site: Site[Any, Any]) -> list[str]:
        return [f"decoder.width={2 * site.output.channels}", *super().enlargements(site)]

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"tokens": Between(16, 64, multiple=8), "layers": Between(2, 6)}

    def build(self, site: Site[Field, Field], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.anchored_tokens.modules import AnchoredNetwork

        return AnchoredNetwork(
            site.input,
            site.output.channels,
            tokens=self.tokens,
            layers=self.layers,
            reading_layers=self.reading_layers,
            harmonics=self.harmonics,
            key=key,
        )
