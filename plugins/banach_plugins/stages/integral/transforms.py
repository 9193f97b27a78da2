"""Integral transforms along the last axis, for each of many lines.

The kernel κ = W H + b is a two-layer network with hidden values H. It is never formed: its last
layer is applied to the small latent side instead, which gives the same function.

In the einsum strings, c is a channel, l a line, p a point, j a latent node and h a hidden unit.
"""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Pointwise
from banach_plugins.stages.layers import Perceptron, activated, layer_norm


@final
class KernelNetwork(eqx.Module):
    """The kernels κ_j(a, t) of a value a and a position t, as one two-layer network.

    Args:
        width: The number of channels of a.
        features: The number of features that give t.
        nodes: The number of kernels, and of hidden units.
        key: Draws the initial weights.
    """

    by_value: Pointwise
    by_position: Float[Array, "nodes features"]
    last: Pointwise

    def __init__(self, width: int, features: int, nodes: int, *, key: PRNGKeyArray) -> None:
        value_key, position_key, last_key = jax.random.split(key, 3)
        self.by_value = Pointwise(width, nodes, key=value_key)
        self.by_position = jax.random.normal(position_key, (nodes, features)) / features**0.5
        self.last = Pointwise(nodes, nodes, key=last_key)

    def hidden(
        self,
        values: Float[Array, "width lines #points"],
        positions: Float[Array, "features points"],
    ) -> Float[Array, "nodes lines points"]:
        """The hidden layer H. `values` may have one point, which then stands for all."""
        first_layer = self.by_value(values) + (self.by_position @ positions)[:, None]
        return activated(layer_norm(first_layer))


@final
class Reduction(eqx.Module):
    """From values a_i at positions t_i with weights w_i, to z_j = Σ_i w_i κ_j(a_i, t_i) a_i."""

    kernel: KernelNetwork

    def __call__(
        self,
        values: Float[Array, "width lines points"],
        positions: Float[Array, "features points"],
        weights: Float[Array, " points"],
    ) -> Float[Array, "width nodes lines"]:
        hidden = self.kernel.hidden(values, positions)
        weighted = values * weights[None, None]
        moments = jnp.einsum("hlp,clp->hcl", hidden, weighted)
        by_weight = jnp.einsum("jh,hcl->cjl", self.kernel.last.weight, moments)
        by_bias = self.kernel.last.bias[None, :, None] * weighted.sum(-1)[:, None]
        return by_weight + by_bias


@final
class Expansion(eqx.Module):
    """From latent values z_j, to b_i = Σ_j κ_j(g, t_i) z_j, where g = Σ_j summary_j z_j."""

    kernel: KernelNetwork
    summary: Float[Array, " nodes"]

    def __init__(self, kernel: KernelNetwork) -> None:
        nodes = len(kernel.last.bias)
        self.kernel = kernel
        self.summary = jnp.full(nodes, 1 / nodes, float)

    @property
    def nodes(self) -> int:
        """The number of latent nodes."""
        return len(self.summary)

    def __call__(
        self, latent: Float[Array, "width nodes lines"], positions: Float[Array, "features points"]
    ) -> Float[Array, "width lines points"]:
        summary = jnp.einsum("j,cjl->cl", self.summary, latent)
        hidden = self.kernel.hidden(summary[..., None], positions)
        coefficients = jnp.einsum("jh,cjl->lch", self.kernel.last.weight, latent)
        by_weight = jnp.einsum("lch,hlp->lcp", coefficients, hidden).swapaxes(0, 1)
        by_bias = jnp.einsum("j,cjl->cl", self.kernel.last.bias, latent)
        return by_weight + by_bias[..., None]


@final
class Mixer(eqx.Module):
    """Mixes `width` channels at each point with a residual network, between two layer norms."""

    network: Perceptron

    def __init__(self, width: int, *, key: PRNGKeyArray) -> None:
        self.network = Perceptron((width, 2 * width, width), key=key)

    def __call__(self, values: Float[Array, "width *shape"]) -> Float[Array, "width *shape"]:
        values = layer_norm(values)
        return layer_norm(values + self.network(values))
