"""The layers of slice attention."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Pointwise, Sampled, rematerialised
from banach.nn import weight_times
from banach_plugins.stages.layers import Perceptron, layer_norm

#: Sharper slices from the start, or every token would be the mean of the whole domain.
_SHARPNESS = 2.0
#: Added to each slice's size, so that an empty slice divides by no zero.
_EMPTY = 1e-6


@final
class SliceLayer(eqx.Module):
    """Attention among the slices' tokens, then a feed-forward network. Both are residual.

    The linear maps before and after the attention act on the few tokens and not on the many
    points, which gives the same result for less work.

    Args:
        width: The number of channels. The heads must divide it.
        slices: The number of slices in each head.
        heads: The number of heads.
        key: Draws the initial weights.
    """

    membership: Pointwise
    #: Makes each head's queries, keys and values.
    projections: Float[Array, "heads width thrice_head_width"]
    output: Float[Array, "heads head_width width"]
    feed_forward: Perceptron

    def __init__(self, width: int, *, slices: int, heads: int, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 4)
        head_width = width // heads
        self.membership = Pointwise(width, heads * slices, key=keys[0])
        self.projections = jax.random.normal(keys[1], (heads, width, 3 * head_width)) / width**0.5
        self.output = jax.random.normal(keys[2], (heads, head_width, width)) / width**0.5
        self.feed_forward = Perceptron((width, 2 * width, width), key=keys[3])

    def __call__(
        self, values: Float[Array, "width points"], weights: Float[Array, " points"]
    ) -> Float[Array, "width points"]:
        """Apply the layer to `values`, whose points have the quadrature `weights`."""
        width, heads = len(values), len(self.output)
        normalised = layer_norm(values)
        logits = jnp.split(_SHARPNESS * self.membership(normalised), heads)
        shares = jnp.concatenate([jax.nn.softmax(of_head, axis=0) for of_head in logits])
        sizes = shares @ weights
        tokens = shares @ (normalised * weights[None]).T / (sizes[:, None] + _EMPTY)
        projected = tokens.reshape(heads, -1, width) @ self.projections
        query, key, value = jnp.split(projected, 3, axis=-1)
        attention = jax.nn.softmax(query @ key.mT / key.shape[-1] ** 0.5)
        attended = (attention @ value @ self.output).reshape(-1, width)
        values = values + weight_times(attended.T, shares)
        return values + self.feed_forward(layer_norm(values))


@final
class SliceNetwork(ApproximatorModule):
    """Layers of slice attention, then an affine readout. The output is on the input's mesh.

    Args:
        width: The number of input channels, which each layer keeps.
        outputs: The number of output channels.
        slices: The number of slices in each head.
        heads: The number of heads.
        layers: The number of layers.
        key: Draws the initial weights.
    """

    layers: tuple[SliceLayer, ...]
    readout: Pointwise

    def __init__(
        self, width: int, outputs: int, *, slices: int, heads: int, layers: int, key: PRNGKeyArray
    ) -> None:
        readout_key, *layer_keys = jax.random.split(key, layers + 1)
        self.layers = tuple(
            SliceLayer(width, slices=slices, heads=heads, key=k) for k in layer_keys
        )
        self.readout = Pointwise(width, outputs, key=readout_key)

    def __call__(self, encoded: Sampled) -> Sampled:
        values = encoded.values.reshape(len(encoded.values), -1)
        for layer in self.layers:
            values = rematerialised(layer, values, encoded.weights.ravel())
        return encoded.with_values(self.readout(values).reshape(-1, *encoded.mesh.shape))
