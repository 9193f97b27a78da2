"""The integral autoencoder: from a function to a few latent nodes, and back to a function."""

import math
from collections.abc import Sequence
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Pointwise
from banach.nn import weight_times
from banach_plugins.stages.iae.positions import LatentAxis, Line
from banach_plugins.stages.layers import affine


@final
class LatentNetwork(eqx.Module):
    """Mixes the channels at each node, and all nodes in each channel, in turn.

    Args:
        inputs: The number of input channels, and of hidden ones.
        outputs: The number of output channels.
        nodes: The number of nodes in all.
        key: Draws the initial weights.
    """

    across: tuple[Float[Array, "nodes nodes"], Float[Array, "nodes nodes"]]
    offsets: Float[Array, "twice_inputs nodes"]
    factors: Pointwise
    readout: Pointwise

    def __init__(self, inputs: int, outputs: int, nodes: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 4)
        first, second = 0.3 * jax.random.normal(keys[0], (2, nodes, nodes))
        self.across = (first, second)
        self.offsets = jnp.zeros((2 * inputs, nodes))
        self.factors = affine(2 * inputs, 2 * inputs, key=keys[1])
        self.readout = affine(2 * inputs, outputs, key=keys[2])

    def __call__(self, latent: Float[Array, "inputs nodes"]) -> Float[Array, "outputs nodes"]:
        def across_nodes(weights: Array, values: Array) -> Array:
            # Scaled here, a weight's steps in training shrink with the number of nodes.
            return weight_times(weights * (2 * len(weights) ** -0.5), values.T).T

        mixed = across_nodes(self.across[0], latent)
        factors = self.factors(jnp.concatenate([latent, mixed])) + self.offsets
        gate, signal = jnp.split(factors, 2)
        hidden = across_nodes(self.across[1], jnp.tanh(gate) * signal)
        return self.readout(jnp.concatenate([hidden, mixed]))


@final
class Autoencoder(eqx.Module):
    """Integrates a function against kernels, mixes the integrals, and sums other kernels by them.

    The encoder gives z_j = ∫ κ_j(h(x), x) h(x) dx, with κ_j(h, x) = γ(h) φ_j(x). Here γ has one
    factor for each channel, and φ_j is a product over the axes. The decoder gives Σ ψ_j(x) z′_j.
    Each factor of φ and ψ is a sum of harmonics that the training grid resolves. A network of the
    position would learn finer ones, and then give other answers on a finer grid.

    Args:
        inputs: The number of input channels.
        outputs: The number of output channels.
        axes: The latent nodes and the kernels of each axis.
        key: Draws the initial weights.
    """

    by_value: Pointwise
    #: For each axis, the coefficients of the harmonics in each node's φ, and then in its ψ.
    encoders: tuple[Float[Array, "_nodes _harmonics"], ...]
    decoders: tuple[Float[Array, "_nodes _harmonics"], ...]
    latent: LatentNetwork

    def __init__(
        self, inputs: int, outputs: int, axes: Sequence[LatentAxis], *, key: PRNGKeyArray
    ) -> None:
        value_key, latent_key = jax.random.split(key)
        nodes = math.prod(axis.nodes for axis in axes)
        self.by_value = Pointwise(inputs, inputs, key=value_key)
        self.encoders = tuple(jnp.asarray(axis.first_kernels(), float) for axis in axes)
        self.decoders = tuple(jnp.asarray(axis.first_kernels(), float) for axis in axes)
        self.latent = LatentNetwork(inputs, outputs, nodes, key=latent_key)

    def __call__(
        self,
        values: Float[Array, "inputs points"],
        lines: Sequence[Line],
        gains: Float[Array, " outputs"],
        offsets: Float[Array, "outputs nodes"] | None = None,
    ) -> Float[Array, "outputs points"]:
        """The function that is decoded from `gains` × z′ + `offsets`.

        The points are those of the grid whose axes are `lines`, flattened.
        """
        weighted = (1 + jnp.tanh(self.by_value(values))) * values
        encoders, decoders = [], []
        for encoder, decoder, line in zip(self.encoders, self.decoders, lines, strict=True):
            nodes, count = encoder.shape
            harmonics = line.harmonics(count)
            # With these factors, a node's integral is a mean near it, and its kernel has height 1.
            encoders.append(
                encoder @ jnp.asarray(harmonics * line.weights * nodes**0.5, values.dtype)
            )
            decoders.append((decoder @ jnp.asarray(harmonics / nodes**0.5, values.dtype)).T)
        latent = gains[:, None] * self.latent(_reduced(weighted, encoders))
        return _expanded(latent if offsets is None else latent + offsets, decoders)


def _reduced(values: Array, matrices: Sequence[Array]) -> Array:
    """Each axis times its matrix. The last goes first, so only small arrays are transposed."""
    channels = len(values)
    for matrix in reversed(matrices):
        values = (values.reshape(-1, matrix.shape[1]) @ matrix.T).reshape(channels, -1, len(matrix))
        values = values.mT
    return values.reshape(channels, -1)


def _expanded(values: Array, matrices: Sequence[Array]) -> Array:
    """As `_reduced`, but the last axis goes last."""
    channels = len(values)
    for matrix in matrices:
        rows = values.reshape(channels, matrix.shape[1], -1).mT.reshape(-1, matrix.shape[1])
        values = rows @ matrix.T
    return values.reshape(channels, -1)
