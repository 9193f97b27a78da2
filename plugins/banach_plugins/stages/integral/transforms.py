"""Integral transforms along the last axis, for each of many lines.

The kernel κ = W H + b is a two-layer network with hidden values H. It is never formed: its last
layer is applied to the small latent side instead, which gives the same function.
"""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Pointwise
from banach_plugins.stages.layers import Perceptron, activated, standardised


@final
class Kernel(eqx.Module):
    by_value: Pointwise
    by_position: Float[Array, "nodes features"]
    last: Pointwise

    def __init__(self, width: int, features: int, nodes: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.by_value = Pointwise(width, nodes, key=keys[0])
        self.by_position = jax.random.normal(keys[1], (nodes, features)) / features**0.5
        self.last = Pointwise(nodes, nodes, key=keys[2])

    def hidden(
        self, values: Float[Array, "c lines #points"], positions: Float[Array, "features points"]
    ) -> Float[Array, "nodes lines points"]:
        return activated(
            standardised(self.by_value(values) + (self.by_position @ positions)[:, None])
        )


@final
class Reduction(eqx.Module):
    """z_j = Σ_i w_i κ_j(a_i, t_i) a_i."""

    kernel: Kernel

    def __call__(
        self,
        values: Float[Array, "c lines points"],
        positions: Float[Array, "features points"],
        weights: Float[Array, " points"],
    ) -> Float[Array, "c nodes lines"]:
        hidden, weighted = self.kernel.hidden(values, positions), values * weights
        moments = jnp.einsum("hlp,clp->hcl", hidden, weighted)
        last = self.kernel.last
        return (
            jnp.einsum("jh,hcl->cjl", last.weight, moments)
            + last.bias[:, None] * weighted.sum(-1)[:, None]
        )


@final
class Expansion(eqx.Module):
    """b_i = Σ_j κ_j(g, t_i) z_j, where g is a learned summary of z."""

    kernel: Kernel
    summary: Float[Array, " nodes"]

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.summary = jnp.full(len(kernel.last.bias), 1 / len(kernel.last.bias), float)

    def __call__(
        self, latent: Float[Array, "c nodes lines"], positions: Float[Array, "features points"]
    ) -> Float[Array, "c lines points"]:
        hidden = self.kernel.hidden(
            jnp.einsum("j,cjl->cl", self.summary, latent)[..., None], positions
        )
        last = self.kernel.last
        coefficients = jnp.einsum("jh,cjl->lch", last.weight, latent)
        constant = jnp.einsum("j,cjl->cl", last.bias, latent)
        return jnp.einsum("lch,hlp->lcp", coefficients, hidden).swapaxes(0, 1) + constant[..., None]


@final
class Mixer(eqx.Module):
    """Mixes the channels at each point, between two normalisations."""

    network: Perceptron

    def __init__(self, width: int, *, key: PRNGKeyArray) -> None:
        self.network = Perceptron((width, 2 * width, width), key=key)

    def __call__(self, values: Float[Array, "c *shape"]) -> Float[Array, "c *shape"]:
        values = standardised(values)
        return standardised(values + self.network(values))
