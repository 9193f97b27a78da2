"""One layer of token attention: gather the points, mix the tokens, and scatter them back."""

from typing import NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Pointwise
from banach.nn import attended, weight_times
from banach_plugins.stages.layers import activated, affine, rms_norm


class Gathered(NamedTuple):
    """The integrals over some of the points, for each token j with the logit l_j(x).

    Attributes:
        peak: The largest logit m_j, which is taken out so that no exponential overflows.
        mass: ∫ exp(l_j − m_j) dx, of shape (1, token) like `peak`.
        total: ∫ exp(l_j − m_j) h dx, of shape (channel, token).
    """

    peak: Array
    mass: Array
    total: Array

    def means(self) -> Float[Array, "channels tokens"]:
        """Each token's weighted mean of h, if a leading axis counts the parts of the domain."""
        scales = jnp.exp(self.peak - self.peak.max(0, keepdims=True))
        return (scales * self.total).sum(0) / (scales * self.mass).sum(0)


@final
class TokenMixer(eqx.Module):
    """Attention among the tokens, then a feed-forward network. Both are residual.

    Args:
        width: The number of channels. The heads must divide it.
        tokens: The number of tokens.
        heads: The number of heads.
        key: Draws the initial weights.
    """

    values: Pointwise
    #: Tells the tokens apart.
    embedding: Float[Array, "width tokens"]
    #: Makes the queries, keys and values.
    projections: Pointwise
    output: Pointwise
    widen: Pointwise
    narrow: Pointwise
    heads: int = eqx.field(static=True)

    def __init__(self, width: int, *, tokens: int, heads: int, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 6)
        self.values = affine(width, width, key=keys[0])
        self.embedding = 0.3 * jax.random.normal(keys[1], (width, tokens))
        self.projections = affine(width, 3 * width, key=keys[2])
        self.output = affine(width, width, 0.3, key=keys[3])
        self.widen = affine(width, 2 * width, key=keys[4])
        self.narrow = affine(2 * width, width, 0.3, key=keys[5])
        self.heads = heads

    def __call__(self, means: Float[Array, "width tokens"]) -> Float[Array, "width tokens"]:
        tokens = self.values(means) + self.embedding
        projected = self.projections(rms_norm(tokens))
        query, key, value = projected.reshape(3, self.heads, -1, tokens.shape[1])
        attention = jax.nn.softmax(query.mT @ key / key.shape[1] ** 0.5)
        tokens = tokens + self.output((value @ attention.mT).reshape(tokens.shape))
        return rms_norm(tokens + self.narrow(activated(self.widen(rms_norm(tokens)))))


@final
class TokenLayer(eqx.Module):
    """The three steps of a layer. Only `gather` and `scatter` touch the points.

    Each of those two can be given the points a chunk at a time. All maps that can act on the few
    tokens do so, which leaves plain matrix products and two exponentials for each point and token.

    Args:
        width: The number of channels. The heads must divide it.
        tokens: The number of tokens.
        heads: The number of heads in the attention among tokens.
        key: Draws the initial weights.
    """

    gather_queries: Float[Array, "tokens width"]
    mixer: TokenMixer
    scatter_keys: Pointwise
    #: The part of each token's key that is the same for all inputs.
    fixed_keys: Float[Array, "tokens width"]
    scatter_values: Pointwise
    widen: Pointwise
    narrow: Pointwise

    def __init__(self, width: int, *, tokens: int, heads: int, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 7)
        self.gather_queries = affine(width, tokens, key=keys[0]).weight
        self.mixer = TokenMixer(width, tokens=tokens, heads=heads, key=keys[1])
        self.scatter_keys = affine(width, width, 0.5, key=keys[2])
        self.fixed_keys = affine(width, tokens, 0.5, key=keys[3]).weight
        self.scatter_values = affine(width, width, 0.5, key=keys[4])
        self.widen = affine(width, 2 * width, key=keys[5])
        self.narrow = affine(2 * width, width, 0.3, key=keys[6])

    def gather(
        self, state: Float[Array, "width points"], log_weights: Float[Array, "1 points"]
    ) -> Gathered:
        """Integrate the state for each token, over points whose weights have these logarithms."""
        normalised = rms_norm(state)
        logits = weight_times(self.gather_queries, normalised) + log_weights
        peak = jax.lax.stop_gradient(logits).max(1, keepdims=True)
        attention = jnp.exp(logits - peak)
        return Gathered(peak.T, attention.sum(1)[None], normalised @ attention.T)

    def mix(
        self, means: Float[Array, "width tokens"]
    ) -> tuple[Float[Array, "tokens width"], Float[Array, "width tokens"]]:
        """The keys and the values that the points will attend to."""
        tokens = self.mixer(means)
        keys = self.fixed_keys + self.scatter_keys(tokens).T / len(tokens) ** 0.5
        return keys, self.scatter_values(tokens)

    def scatter(
        self,
        keys: Float[Array, "tokens width"],
        values: Float[Array, "width tokens"],
        state: Float[Array, "width points"],
    ) -> Float[Array, "width points"]:
        """The next state: each point attends to the tokens, and then passes a small network."""
        state = state + attended(rms_norm(state), keys, values)
        return state + self.narrow(activated(self.widen(rms_norm(state))))
