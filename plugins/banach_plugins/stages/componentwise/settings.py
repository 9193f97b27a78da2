"""The networks of Liu, Yang, Chen, Zhao and Liao's theory (2022): one for each output number."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Le

from banach import Approximator, Size, Vector
from banach.components import Recipe, Signature, Site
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

    With n samples, m outputs and dimension d, the theorem takes L̃ p̃ = ⌈(n / m)^(d / (4 + 2d))⌉,
    a depth of order L̃ log L̃, a width of order p̃ log p̃ and a bound of order √m. It leaves the
    constants open, so they are settings.
    """

    kind = "bounded-relu"

    dimension: Size | None = None
    """The d of the rule: the inputs' intrinsic dimension. By default the encoder's size."""
    depth_units: Depth = 2
    """The rule's L̃. There are ⌈L̃ ln(1 + L̃)⌉ hidden layers."""
    width_factor: Annotated[Positive, Le(1000)] = 8.0
    """Each hidden layer has this times p̃ ln(1 + p̃) units, rounded up."""
    bound_factor: Positive = 5.0
    """Each output is clipped to this times √m."""

    def hidden_sizes(self, site: Site[Vector, Vector]) -> list[int]:
        dimension = self.dimension or site.input.size
        product = math.ceil(
            (site.sampling.count / site.output.size) ** (dimension / (4 + 2 * dimension))
        )
        units = math.ceil(product / self.depth_units)
        width = math.ceil(self.width_factor * units * math.log1p(units))
        return [width] * math.ceil(self.depth_units * math.log1p(self.depth_units))

    def enlargements(self, site: Site[Vector, Vector]) -> list[str]:
        return [f"approximator.width_factor={2 * self.width_factor:g}"]

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.componentwise.modules import ScalarNetworks

        bound = self.bound_factor * math.sqrt(site.output.size)
        return ScalarNetworks(site, None, self.hidden_sizes(site), "relu", bound, key=key)


@final
class MultiIndex(_Componentwise):
    """A multi-index model: each output is g_k(V_kᵀ a), a network of a few learned directions."""

    kind = "multi-index"

    indices: Size = 4
    """The number of directions for each output."""
    width: Size = 32
    """The size of each hidden layer."""
    layers: Depth = 2
    """The number of hidden layers."""
    activation: Activation = "gelu"
    """The function applied after each hidden layer."""

    def build(self, site: Site[Vector, Vector], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.stages.componentwise.modules import ScalarNetworks

        hidden = [self.width] * self.layers
        return ScalarNetworks(site, self.indices, hidden, self.activation, math.inf, key=key)
