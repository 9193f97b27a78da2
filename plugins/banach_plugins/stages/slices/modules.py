from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Pointwise, Sampled, rematerialised
from banach.nn import weight_times
from banach_plugins.stages.layers import Perceptron, standardised
from banach_plugins.stages.slices.settings import SliceAttention

#: Sharper slices from the start, or every token would be the mean of the whole domain.
_SHARPNESS = 2.0
_EMPTY = 1e-6


@final
class SliceLayer(eqx.Module):
    """The values' and the output's affine maps act on the tokens, which is the same and cheaper."""

    membership: Pointwise
    projections: Float[Array, "heads width 3*width/heads"]
    output: Float[Array, "heads width/heads width"]
    feed_forward: Perceptron

    def __init__(self, settings: SliceAttention, width: int, *, key: PRNGKeyArray) -> None:
        keys, heads = jax.random.split(key, 4), settings.heads
        self.membership = Pointwise(width, heads * settings.slices, key=keys[0])
        self.projections = (
            jax.random.normal(keys[1], (heads, width, 3 * width // heads)) / width**0.5
        )
        self.output = jax.random.normal(keys[2], (heads, width // heads, width)) / width**0.5
        self.feed_forward = Perceptron((width, 2 * width, width), key=keys[3])

    def __call__(
        self, values: Float[Array, "c n"], weights: Float[Array, " n"]
    ) -> Float[Array, "c n"]:
        normal, heads = standardised(values), len(self.output)
        logits = jnp.split(_SHARPNESS * self.membership(normal), heads)
        shares = jnp.concatenate([jax.nn.softmax(each, axis=0) for each in logits])
        tokens = shares @ (normal * weights).T / ((shares @ weights)[:, None] + _EMPTY)
        query, key, value = jnp.split(
            tokens.reshape(heads, -1, len(values)) @ self.projections, 3, -1
        )
        attended = jax.nn.softmax(query @ key.mT / key.shape[-1] ** 0.5) @ value @ self.output
        values = values + weight_times(attended.reshape(-1, len(values)).T, shares)
        return values + self.feed_forward(standardised(values))


@final
class SliceNetwork(ApproximatorModule):
    layers: tuple[SliceLayer, ...]
    readout: Pointwise

    def __init__(
        self, settings: SliceAttention, width: int, outputs: int, *, key: PRNGKeyArray
    ) -> None:
        last, *keys = jax.random.split(key, settings.layers + 1)
        self.layers = tuple(SliceLayer(settings, width, key=key) for key in keys)
        self.readout = Pointwise(width, outputs, key=last)

    def __call__(self, encoded: Sampled) -> Sampled:
        values = encoded.values.reshape(len(encoded.values), -1)
        for layer in self.layers:
            values = rematerialised(layer, values, encoded.weights.ravel())
        return encoded.with_values(self.readout(values).reshape(-1, *encoded.mesh.shape))
