"""Settings of the decoders that are networks of the query point, and so need no interpolation."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any, final

from annotated_types import Ge, Le
from pydantic import StrictInt

from banach import Decoder, Field, Size, Vector
from banach.components import Between, Claim, Problem, SearchSpace, Site
from banach.settings import Depth
from banach.spaces import Type
from banach_plugins.stages.mlp.settings import Activation

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import DecoderModule


class _CoordinateNetwork(Decoder):
    width: Size = 64
    """The size of each hidden layer."""
    layers: Depth = 3
    """The number of hidden layers."""
    activation: Activation = "gelu"
    """The function applied after each hidden layer."""
    waves: Annotated[StrictInt, Ge(0), Le(256)] = 3
    """How many further cosines and sines of each coordinate the network reads."""

    def search_space(self, problem: Problem) -> SearchSpace:
        return {
            "width": Between(32, 128, multiple=16),
            "layers": Between(2, 5),
            "waves": Between(1, 12),
        }

    def smoothness(self) -> float:
        return 1 if self.activation == "relu" else math.inf


@final
class Trunk(_CoordinateNetwork):
    """DeepONet's trunk: Σ b_k τ_k(y), whose basis τ is a network of the point (Lu et al., 2021).

    With `sensors` and `mlp` as the branch, which gives the coefficients `b`, this is DeepONet.
    Every output lies in one linear space of `terms` functions, so it needs at least as many terms
    as `pca` needs components. Terms beyond the `width` add nothing. For outputs with fine detail,
    raise `waves`.
    """

    kind = "trunk"

    terms: Size = 64
    """The number of basis functions."""

    def input_type(self, problem: Problem, encoded: Type) -> Vector:
        return Vector(self.terms * problem.output.channels)

    def claims(self, site: Site[Any, Any]) -> list[Claim]:
        return ["affine"]

    def enlargements(self, site: Site[Any, Any]) -> list[str]:
        if self.terms < self.width:
            return [f"decoder.terms={2 * self.terms}"]
        return [f"decoder.width={2 * self.width}"]

    def search_space(self, problem: Problem) -> SearchSpace:
        return super().search_space(problem) | {"terms": Between(16, 128, multiple=16)}

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.coordinate.modules import TrunkNetwork

        return TrunkNetwork(
            site.output,
            terms=self.terms,
            hidden=[self.width] * self.layers,
            activation=self.activation,
            waves=self.waves,
            key=key,
        )


@final
class Nomad(_CoordinateNetwork):
    """NOMAD's decoder: a network f(β, y) of the latent vector and the point (Seidman et al., 2022).

    It is not linear in the latent vector `β`. So, unlike a basis, it can move a sharp feature such
    as a front with few latent numbers. Set `latent` to a few times the number of parameters that
    describe an output.
    """

    kind = "nomad"

    latent: Size = 32
    """The size of the latent vector."""

    def input_type(self, problem: Problem, encoded: Type) -> Vector:
        return Vector(self.latent)

    def enlargements(self, site: Site[Vector, Field]) -> list[str]:
        if 2 * self.latent <= self.width:
            return [f"decoder.latent={2 * self.latent}"]
        return [f"decoder.width={2 * self.width}"]

    def search_space(self, problem: Problem) -> SearchSpace:
        return super().search_space(problem) | {"latent": Between(8, 64, multiple=8)}

    def build(self, site: Site[Vector, Field], key: PRNGKeyArray) -> DecoderModule:
        from banach_plugins.stages.coordinate.modules import NomadNetwork

        return NomadNetwork(
            site.output,
            latent=self.latent,
            hidden=[self.width] * self.layers,
            activation=self.activation,
            waves=self.waves,
            key=key,
        )
