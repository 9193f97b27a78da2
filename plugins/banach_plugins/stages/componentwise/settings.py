"""Settings of the networks in the theory of Liu, Yang, Chen, Zhao and Liao (2022)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Self, final

from annotated_types import Le

from banach import Approximator, Count, Size, Vector
from banach.components import Between, Problem, Recipe, SearchSpace, Signature, Site
from banach.settings import Depth, Positive
from banach_plugins.stages.mlp.settings import Activation

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule


class _Componentwise(Approximator):
    recipe = Recipe(batch_size=50, steps=3000)

    def check(self, signature: Signature) -> None:
        signature.require(Vector)


@final
class BoundedRelu(_Componentwise):
    """ReLU networks with bounded outputs, whose size follows from the number of samples.

    Each output number has a network of its own, as in the theorem of Liu et al. (2022). With n
    samples, m outputs and dimension d, it takes L̃ p̃ = ⌈(n / m)^(d / (4 + 2d))⌉, a depth of order
    L̃ log L̃, a width of order p̃ log p̃ and a bound of order √m. It leaves the constants open, so
    they are settings.

    It needs a vector on each side. Use it to test the theory's rates; for accuracy, use `mlp`.
    """

    kind = "bounded-relu"

    dimension: Count | None = None
    """The d of the rule: the inputs' intrinsic dimension. By default the encoder's size."""
    depth_units: Depth = 2
    """The rule's L̃. There are ⌈L̃ ln(1 + L̃)⌉ hidden layers."""
    width_factor: Annotated[Positive, Le(1000)] = 8.0
    """Each hidden layer has this times p̃ ln(1 + p̃) units, rounded up."""
    bound_factor: Positive = 5.0
    """Each output is clipped to this times √m."""

    def hidden_sizes(self, site: Site[Vector, Vector]) -> list[int]:
        """The width of each hidden layer, by the theorem's rule."""
        dimension = self.dimension or site.input.size
        samples_per_output = site.sampling.count / site.output.size
        product = math.ceil(samples_per_output ** (dimension / (4 + 2 * dimension)))
        width_units = math.ceil(product / self.depth_units)
        width = math.ceil(self.width_factor * width_units * math.log1p(width_units))
        depth = math.ceil(self.depth_units * math.log1p(self.depth_units))
        return [width] * depth

    def resolved(self, site: Site[Vector, Vector]) -> Self:
        return self.model_copy(update={"dimension": self.dimension or site.input.size})

    def enlargements(self, site: Site[Vector, Vector]) -> list[str]:
        return [f"approximator.width_factor={2 * self.width_factor:g}"]

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"width_factor": Between(2.0, 32.0)}

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.componentwise.modules import ScalarNetworks

        return ScalarNetworks(
            site.input.size,
            site.output.size,
            hidden=self.hidden_sizes(site),
            activation="relu",
            bound=self.bound_factor * math.sqrt(site.output.size),
            key=key,
        )


@final
class MultiIndex(_Componentwise):
    """A multi-index model: each output is g_k(V_kᵀ a), a network of a few learned directions.

    It needs a vector on each side. It suits an operator whose every output depends on only a few
    linear features of the input (Liu et al., 2022). Set `indices` to about that number.
    """

    kind = "multi-index"

    indices: Size = 4
    """The number of directions for each output."""
    width: Size = 32
    """The size of each hidden layer."""
    layers: Depth = 2
    """The number of hidden layers."""
    activation: Activation = "gelu"
    """The function applied after each hidden layer."""

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"indices": Between(1, 16), "width": Between(16, 128, multiple=16)}

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.componentwise.modules import ScalarNetworks

        return ScalarNetworks(
            site.input.size,
            site.output.size,
            hidden=[self.width] * self.layers,
            activation=self.activation,
            indices=self.indices,
            key=key,
        )
