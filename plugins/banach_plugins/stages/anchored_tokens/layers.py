"""The layers of anchored tokens: one kind mixes the tokens, and the other reads them at points."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Pointwise
from banach_plugins.stages.layers import affine, rms_norm

#: The number of groups of channels. Each passes between the tokens with a matrix of its own.
HEADS = 4


@final
class GatedNetwork(eqx.Module):
    """The residual map h + C(Ah ⊙ SiLU(Bh)) of the channels, with h normalised inside it."""

    values: Pointwise
    gates: Pointwise
    output: Pointwise

    def __init__(self, width: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.values = affine(width, width, key=keys[0])
        self.gates = affine(width, width, key=keys[1])
        self.output = affine(width, width, 0.3, key=keys[2])

    def __call__(self, state: Float[Array, "width places"]) -> Float[Array, "width places"]:
        normalised = rms_norm(state)
        return state + self.output(self.values(normalised) * jax.nn.silu(self.gates(normalised)))


@final
class MixingLayer(eqx.Module):
    """Passes values between the tokens, and then through a gated network.

    The tokens stay in their places, so a learned matrix can say how each acts on each other one.
    """

    values: Pointwise
    couplings: Float[Array, "heads tokens tokens"]
    gates: Pointwise
    output: Pointwise
    network: GatedNetwork

    def __init__(self, width: int, tokens: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 5)
        self.values = affine(width, width, key=keys[0])
        self.couplings = jax.random.normal(keys[1], (HEADS, tokens, tokens)) / tokens**0.5
        self.gates = affine(width, width, key=keys[2])
        self.output = affine(width, width, 0.3, key=keys[3])
        self.network = GatedNetwork(width, key=keys[4])

    def __call__(self, tokens: Float[Array, "width tokens"]) -> Float[Array, "width tokens"]:
        normalised = rms_norm(tokens)
        by_head = self.values(normalised).reshape(HEADS, -1, tokens.shape[1])
        passed = (by_head @ self.couplings).reshape(tokens.shape)
        return self.network(tokens + self.output(passed * (1 + self.gates(normalised))))


@final
class ReadingLayer(eqx.Module):
    """Each point attends to the tokens, above all the near ones, and passes a gated network."""

    keys: Pointwise
    values: Pointwise
    gates: Pointwise
    network: GatedNetwork

    def __init__(self, width: int, tokens: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 4)
        self.keys = affine(width, tokens, 0.3, key=keys[0])
        self.values = affine(width, width, key=keys[1])
        self.gates = affine(width, width, key=keys[2])
        self.network = GatedNetwork(width, key=keys[3])

    def __call__(
        self,
        state: Float[Array, "width points"],
        tokens: Float[Array, "width tokens"],
        nearness: Float[Array, "tokens points"],
    ) -> Float[Array, "width points"]:
        """The next state. `nearness` is the logarithm of each token's window at each point."""
        normalised = rms_norm(state)
        attention = jax.nn.softmax(self.keys(normalised) + nearness, axis=0)
        read = jnp.matmul(self.values(tokens), attention)
        return self.network(state + read * (1 + self.gates(normalised)))
