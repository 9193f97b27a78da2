"""Settings of the fully connected network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, final

from banach import Approximator, Size, Vector
from banach.components import Between, Candidate, Problem, Recipe, SearchSpace, Signature, Site
from banach.settings import Depth
from banach_plugins.stages.nodal.settings import nodal_candidates
from banach_plugins.stages.pca.settings import pca_sections

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.geometry import Sampling

Activation = Literal["gelu", "relu", "silu", "tanh"]


@final
class Mlp(Approximator):
    """A fully connected network between two vectors.

    Each hidden layer is `σ(W h + b)`, and the last layer is affine. Between two `pca` stages it is
    PCA-Net (Bhattacharya et al., 2021), and between `sensors` and `trunk` it is DeepONet. Make it
    at least as wide as the decoder's vector. With only a few hundred pairs, try `kernel` too.
    """

    kind = "mlp"
    recipe = Recipe(optimizer="soap", batch_size=50, steps=5000)

    width: Size = 128
    """The size of each hidden layer."""
    layers: Depth = 3
    """The number of hidden layers."""
    activation: Activation = "gelu"
    """The function applied after each hidden layer."""

    @classmethod
    def candidates(cls, problem: Problem, sampling: Sampling) -> list[Candidate]:
        sections = pca_sections(cls.kind, problem, sampling)
        nodal = nodal_candidates("PCA-Net", sections, problem, sampling, cost=10)
        return nodal or [Candidate("PCA-Net", sections, cost=10)]

    def check(self, signature: Signature) -> None:
        signature.require(Vector)

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"width": Between(32, 512, multiple=16), "layers": Between(1, 5)}

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.layers import Perceptron
        from banach_plugins.stages.mlp.modules import DenseNetwork

        hidden = [self.width] * self.layers
        sizes = (site.input.size, *hidden, site.output.size)
        return DenseNetwork(Perceptron(sizes, self.activation, key=key))
