"""The network of token attention, which takes a large mesh a chunk of points at a time."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Field, Pointwise, Sampled, rematerialised
from banach_plugins.stages.chunks import chunked, for_each_chunk, joined
from banach_plugins.stages.layers import activated, affine, count_features, position_features
from banach_plugins.stages.token_attention.layers import TokenLayer

#: Stands for log 0. It is finite, so that a chunk of nothing but padding gives no NaN.
_LOG_OF_ZERO = -1e30


@final
class TokenNetwork(ApproximatorModule):
    """Harmonics of position, then layers of token attention. The output is on the input's mesh.

    Args:
        space: The input field. Its number of channels is the width.
        outputs: The number of output channels.
        tokens: The number of tokens in each layer.
        heads: The number of heads in the attention among tokens.
        layers: The number of layers.
        harmonics: The number of frequencies of each coordinate.
        key: Draws the initial weights.
    """

    positions: Pointwise
    embedding: Pointwise
    layers: tuple[TokenLayer, ...]
    #: None if the decoder takes the state as it is.
    readout: Pointwise | None
    harmonics: int = eqx.field(static=True)

    def __init__(
        self,
        space: Field,
        outputs: int,
        *,
        tokens: int,
        heads: int,
        layers: int,
        harmonics: int,
        key: PRNGKeyArray,
    ) -> None:
        keys = jax.random.split(key, layers + 3)
        width = space.channels
        self.positions = affine(count_features(space.domain, harmonics), width, key=keys[0])
        self.embedding = affine(width, width, key=keys[1])
        self.layers = tuple(TokenLayer(width, tokens=tokens, heads=heads, key=k) for k in keys[3:])
        self.readout = None if outputs == width else Pointwise(width, outputs, key=keys[2])
        self.harmonics = harmonics

    def __call__(self, encoded: Sampled) -> Sampled:
        positions = position_features(encoded.mesh, self.harmonics).astype(encoded.values.dtype)
        state = for_each_chunk(self._embedded, chunked(encoded.values), chunked(positions))
        weights = chunked(encoded.weights[None])
        present = weights > 0
        log_weights = jnp.where(present, jnp.log(jnp.where(present, weights, 1)), _LOG_OF_ZERO)
        for layer in self.layers:
            state = rematerialised(_apply_layer, layer, state, log_weights)
        if self.readout is not None:
            state = for_each_chunk(self.readout, state)
        return encoded.with_values(joined(state, encoded.values.shape[1:]))

    def _embedded(self, values: Array, positions: Array) -> Array:
        return self.embedding(activated(values + self.positions(positions)))


def _apply_layer(
    layer: TokenLayer,
    state: Float[Array, "chunks width points"],
    log_weights: Float[Array, "chunks 1 points"],
) -> Float[Array, "chunks width points"]:
    keys, values = layer.mix(for_each_chunk(layer.gather, state, log_weights).means())
    if len(state) == 1:
        return layer.scatter(keys, values, state[0])[None]

    def update(chunk: Array, state: Array) -> Array:
        return state.at[chunk].set(layer.scatter(keys, values, state[chunk]))

    # In place, so that all layers share one large array.
    updated: Array = jax.lax.fori_loop(0, len(state), update, state)
    return updated
