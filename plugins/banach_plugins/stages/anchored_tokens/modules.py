"""The network of anchored tokens."""

from functools import partial
from typing import Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from banach import ApproximatorModule, Field, Fitted, Pointwise, Sampled
from banach.nn import Latents
from banach_plugins.stages.anchored_tokens.layers import GatedNetwork, MixingLayer, ReadingLayer
from banach_plugins.stages.anchored_tokens.windows import Windows
from banach_plugins.stages.chunks import chunked, for_each_chunk, joined
from banach_plugins.stages.layers import affine, axis_features, count_features, rms_norm

#: A moment that hardly varies in one window is scaled by this share of its usual deviation.
_FLOOR = 0.2
#: As a share of a window's mass. Below it, the scaling would magnify the quadrature's own error.
_LEAST_DEVIATION = 0.03


@final
class AnchoredNetwork(ApproximatorModule):
    """Gathers an input into tokens once, mixes them, and reads them at each point.

    Args:
        space: The input field.
        width: The number of channels in the tokens, at the points, and in the output.
        tokens: The number of tokens.
        layers: The number of layers that mix the tokens.
        reading_layers: The number of layers at the points.
        harmonics: The number of frequencies of each coordinate.
        key: Draws the initial weights.
    """

    windows: Windows
    #: The mean and the deviation in training of each moment in each window.
    moment_mean: Fitted
    moment_deviation: Fitted
    token_lift: Pointwise
    #: Tells the tokens apart.
    embedding: Float[Array, "width tokens"]
    mixing: tuple[MixingLayer, ...]
    point_lift: Pointwise
    point_network: GatedNetwork
    reading: tuple[ReadingLayer, ...]
    space: Field = eqx.field(static=True)
    harmonics: int = eqx.field(static=True)

    def __init__(
        self,
        space: Field,
        width: int,
        *,
        tokens: int,
        layers: int,
        reading_layers: int,
        harmonics: int,
        key: PRNGKeyArray,
    ) -> None:
        keys = iter(jax.random.split(key, 5 + layers + reading_layers))
        moments = (1 + space.channels) * (1 + space.domain.dimension)
        self.windows = Windows.random(tokens, space.domain.dimension, next(keys))
        self.moment_mean = Fitted(jnp.zeros((moments, tokens)))
        self.moment_deviation = Fitted(jnp.ones((moments, tokens)))
        self.token_lift = affine(moments, width, key=next(keys))
        self.embedding = 0.5 * jax.random.normal(next(keys), (width, tokens))
        self.mixing = tuple(MixingLayer(width, tokens, key=next(keys)) for _ in range(layers))
        at_a_point = space.channels + count_features(space.domain, harmonics)
        self.point_lift = affine(at_a_point, width, key=next(keys))
        self.point_network = GatedNetwork(width, key=next(keys))
        self.reading = tuple(
            ReadingLayer(width, tokens, key=next(keys)) for _ in range(reading_layers)
        )
        self.space = space
        self.harmonics = harmonics

    def fit(self, latents: Latents) -> Self:
        inputs = latents.inputs()
        positions, weights = jax.vmap(lambda each: (_positions(each), each.weights.ravel()))(inputs)
        real = np.moveaxis(np.asarray(positions), 1, 2)[np.asarray(weights) > 0]
        placed = self.with_(windows=self.windows.covering(real))
        # The moments differ little between inputs, and those differences are the signal.
        moments = np.asarray(jax.lax.map(placed._moments, inputs), float)
        spread = moments.std(axis=0)
        deviation = spread + _FLOOR * spread.mean(axis=1, keepdims=True)
        masses = moments[:, 0].mean(axis=0)
        return placed.with_(
            moment_mean=Fitted(moments.mean(axis=0)),
            moment_deviation=Fitted(np.maximum(deviation, _LEAST_DEVIATION * masses)),
        )

    def __call__(self, encoded: Sampled) -> Sampled:
        read = partial(self._read, self._tokens(encoded))
        state = for_each_chunk(read, chunked(_positions(encoded)), chunked(encoded.values))
        return encoded.with_values(joined(state, encoded.values.shape[1:]))

    def at_points(self, encoded: Sampled, chosen: Int[Array, " chosen"]) -> Array:
        positions, values = _positions(encoded)[:, chosen], encoded.values[:, chosen]
        return self._read(self._tokens(encoded), positions, values)

    def _moments(self, encoded: Sampled) -> Float[Array, "moments tokens"]:
        weights = chunked(encoded.weights[None])[:, 0]
        positions, values = chunked(_positions(encoded)), chunked(encoded.values)
        return jnp.sum(for_each_chunk(self.windows.moments, positions, weights, values), axis=0)

    def _tokens(self, encoded: Sampled) -> Float[Array, "width tokens"]:
        deviation = self.moment_deviation.value
        centred = self._moments(encoded) - self.moment_mean.value
        tokens = self.token_lift(centred / jnp.where(deviation > 0, deviation, jnp.inf))
        tokens = tokens + self.embedding
        for layer in self.mixing:
            tokens = layer(tokens)
        return rms_norm(tokens)

    def _read(
        self,
        tokens: Float[Array, "width tokens"],
        positions: Float[Array, "dimension points"],
        values: Float[Array, "channels points"],
    ) -> Float[Array, "width points"]:
        waves = []
        for axis, along in zip(self.space.domain.axes, positions, strict=True):
            waves += axis_features(axis, along, self.harmonics)
        state = self.point_network(self.point_lift(jnp.concatenate([values, jnp.stack(waves)])))
        nearness = self.windows.logarithms(positions)
        for layer in self.reading:
            state = layer(state, tokens, nearness)
        return state


def _positions(function: Sampled) -> Float[Array, "dimension points"]:
    fractions = jnp.asarray(function.mesh.fractions, function.values.dtype)
    return fractions.reshape(len(fractions), -1)
