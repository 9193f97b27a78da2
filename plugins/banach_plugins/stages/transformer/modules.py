"""The layers of the transformer."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Field, Pointwise, Sampled, rematerialised, resample
from banach.nn import weight_times
from banach_plugins.stages.fno.modules import FourierNetwork
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.layers import Perceptron, count_features, layer_norm, position_features


@final
class AttentionLayer(eqx.Module):
    """Linear attention Q ∫ KᵀV, then a feed-forward network. Both are residual.

    Args:
        space: The field that it reads and gives. The heads must divide its channels.
        heads: The number of heads.
        galerkin: Whether K and V are normalised. Otherwise Q and K are.
        key: Draws the initial weights.
    """

    #: Makes the queries, keys and values.
    projections: Pointwise
    output: Pointwise
    feed_forward: Perceptron
    heads: int = eqx.field(static=True)
    galerkin: bool = eqx.field(static=True)

    def __init__(self, space: Field, *, heads: int, galerkin: bool, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        width = space.channels
        with_positions = width + heads * count_features(space.domain)
        self.projections = Pointwise(width, 3 * width, key=keys[0])
        self.output = Pointwise(with_positions, width, key=keys[1])
        self.feed_forward = Perceptron((width, 2 * width, width), key=keys[2])
        self.heads = heads
        self.galerkin = galerkin

    def __call__(
        self,
        state: Float[Array, "width points"],
        positions: Float[Array, "features points"],
        weights: Float[Array, " points"],
    ) -> Float[Array, "width points"]:
        """Apply the layer to `state`, whose points have these positions and quadrature weights."""
        # A matrix for each head, since XLA's reductions are slow with a further axis.
        queries, keys, values = (
            jnp.split(part, self.heads) for part in jnp.split(self.projections(state), 3)
        )
        outputs = jnp.split(self.output.weight, self.heads, axis=1)
        for query, key, value, output in zip(queries, keys, values, outputs, strict=True):
            key = layer_norm(key)
            if self.galerkin:
                value = layer_norm(value)
            else:
                query = layer_norm(query)
            query, key, value = (jnp.concatenate([positions, part]) for part in (query, key, value))
            # Without the division, the first updates would be far larger than the state.
            moments = (value * weights[None]) @ key.T / len(key)
            # The output map acts on the small moments, which saves a pass over the points.
            state = state + weight_times(output @ moments, query)
        state = state + self.output.bias[:, None]
        return state + self.feed_forward(state)


@final
class AttentionNetwork(ApproximatorModule):
    """Attention layers, then a readout.

    Args:
        space: The input field. Its number of channels is the width.
        outputs: The number of output channels.
        band: The frequencies of a readout of two Fourier layers, which needs a grid. With None,
            the readout is an affine map at each point.
        heads: The number of heads.
        galerkin: Whether K and V are normalised. Otherwise Q and K are.
        layers: The number of attention layers.
        key: Draws the initial weights.
    """

    layers: tuple[AttentionLayer, ...]
    readout: FourierNetwork | Pointwise

    def __init__(
        self,
        space: Field,
        outputs: int,
        band: Band | None,
        *,
        heads: int,
        galerkin: bool,
        layers: int,
        key: PRNGKeyArray,
    ) -> None:
        readout_key, *layer_keys = jax.random.split(key, layers + 1)
        width = space.channels
        self.layers = tuple(
            AttentionLayer(space, heads=heads, galerkin=galerkin, key=k) for k in layer_keys
        )
        if band is None:
            self.readout = Pointwise(width, outputs, key=readout_key)
        else:
            self.readout = FourierNetwork(band, (width, width, outputs), key=readout_key)

    def __call__(self, encoded: Sampled) -> Sampled:
        if isinstance(self.readout, Pointwise):
            return encoded.with_values(self.readout(self._attended(encoded).values))
        grid = self.readout.working_grid(encoded.grid)
        return self.readout(self._attended(resample(encoded, grid)))

    def _attended(self, function: Sampled) -> Sampled:
        state = function.values.reshape(len(function.values), -1)
        positions = position_features(function.mesh).reshape(-1, function.mesh.size)
        for layer in self.layers:
            state = rematerialised(layer, state, positions, function.weights.ravel())
        return function.with_values(state.reshape(function.values.shape))
