"""The integral autoencoder: from a function to a few latent nodes, and back to a function."""

import math
from collections.abc import Sequence
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Pointwise
from banach.nn import weight_times
from banach_plugins.stages.iae.positions import Line, first_kernels
from banach_plugins.stages.layers import affine


@final
class PositionKernels(eqx.Module):
    """The kernels φ_j(t) of one axis: a small network of the position's harmonics.

    At first, φ_j is a bump at node j, and the bumps together hold all of the harmonics.

    Args:
        nodes: The number of kernels, and of harmonics.
        hidden: The network's width.
        periodic: Whether the axis wraps round.
        key: Draws the initial weights.
    """

    first: Float[Array, "hidden nodes"]
    last: Float[Array, "nodes nodes+hidden"]

    def __init__(self, nodes: int, hidden: int, *, periodic: bool, key: PRNGKeyArray) -> None:
        # The hidden units start smooth, so that the training grid resolves them.
        self.first = jax.random.normal(key, (hidden, nodes)) / jnp.arange(1.0, nodes + 1)[None]
        bumps = first_kernels(nodes, periodic=periodic)
        self.last = jnp.asarray(np.pad(bumps, [(0, 0), (0, hidden)]), float)

    def __call__(self, line: Line) -> Float[Array, "nodes points"]:
        harmonics = jnp.asarray(line.harmonics(len(self.last)), self.first.dtype)
        hidden = jnp.tanh(self.first @ harmonics) / len(self.first) ** 0.5
        return self.last @ jnp.concatenate([harmonics, hidden])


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

    Args:
        inputs: The number of input channels.
        outputs: The number of output channels.
        nodes: The number of latent nodes on each axis.
        periodic: For each axis, whether it wraps round.
        kernel_width: The hidden width of the networks φ and ψ.
        key: Draws the initial weights.
    """

    by_value: Pointwise
    encoders: tuple[PositionKernels, ...]
    latent: LatentNetwork
    decoders: tuple[PositionKernels, ...]

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        nodes: Sequence[int],
        periodic: Sequence[bool],
        kernel_width: int,
        key: PRNGKeyArray,
    ) -> None:
        keys = iter(jax.random.split(key, 2 * len(nodes) + 2))

        def kernels() -> tuple[PositionKernels, ...]:
            return tuple(
                PositionKernels(count, kernel_width, periodic=wraps, key=next(keys))
                for count, wraps in zip(nodes, periodic, strict=True)
            )

        self.by_value = Pointwise(inputs, inputs, key=next(keys))
        self.encoders = kernels()
        self.latent = LatentNetwork(inputs, outputs, math.prod(nodes), key=next(keys))
        self.decoders = kernels()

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
        encoders = [
            kernels(line) * jnp.asarray(line.weights * len(kernels.last) ** 0.5, values.dtype)[None]
            for kernels, line in zip(self.encoders, lines, strict=True)
        ]
        decoders = [
            kernels(line).T / len(kernels.last) ** 0.5
            for kernels, line in zip(self.decoders, lines, strict=True)
        ]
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
