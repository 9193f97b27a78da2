"""Layers that several built-in stages share. Each acts on the first axis, the channels."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import Pointwise
from banach.geometry import Mesh
from banach.spaces import Axis, Domain


@final
class Perceptron(eqx.Module):
    """A fully connected network, applied to the channels at each point.

    Args:
        sizes: The number of inputs, the width of each hidden layer, and the number of outputs.
        activation: The name of the function in `jax.nn` that follows each hidden layer.
        key: Draws the initial weights.
    """

    layers: tuple[Pointwise, ...]
    activation: str = eqx.field(static=True)

    def __init__(
        self, sizes: Sequence[int], activation: str = "gelu", *, key: PRNGKeyArray
    ) -> None:
        keys = jax.random.split(key, len(sizes) - 1)
        self.layers = tuple(
            Pointwise(inputs, outputs, key=layer_key)
            for (inputs, outputs), layer_key in zip(pairwise(sizes), keys, strict=True)
        )
        self.activation = activation

    def __call__(self, values: Float[Array, "inputs *shape"]) -> Float[Array, "outputs *shape"]:
        for layer in self.layers[:-1]:
            values = activated(layer(values), self.activation)
        return self.layers[-1](values)


def activated(
    values: Float[Array, "channels *shape"], activation: str = "gelu"
) -> Float[Array, "channels *shape"]:
    """Apply the function of that name in `jax.nn` to every value."""
    # The products on either side take matrices. With a matrix here too, XLA saves a pass.
    flat: Array = getattr(jax.nn, activation)(values.reshape(len(values), -1))
    return flat.reshape(values.shape)


def affine(inputs: int, outputs: int, gain: float = 1.0, *, key: PRNGKeyArray) -> Pointwise:
    """An affine map that at first multiplies the size of its input by about `gain`."""
    drawn = Pointwise(inputs, outputs, key=key)
    weight = gain * 3**0.5 * drawn.weight
    scaled: Pointwise = eqx.tree_at(lambda layer: layer.weight, drawn, weight)
    return scaled


def rms_norm(values: Float[Array, "channels points"]) -> Float[Array, "channels points"]:
    """Give the channels at each point a root mean square of one."""
    return values * jax.lax.rsqrt(jnp.square(values).mean(0, keepdims=True) + 1e-6)


def layer_norm(values: Float[Array, "channels *shape"]) -> Float[Array, "channels *shape"]:
    """Give the channels at each point mean zero and variance one.

    There is no gain or bias, since the affine map that follows would absorb them.
    """
    flat = values.reshape(len(values), -1)  # XLA reduces a matrix fastest
    centred = flat - flat.mean(0, keepdims=True)
    scale = jax.lax.rsqrt(jnp.square(centred).mean(0, keepdims=True) + 1e-5)
    return (centred * scale).reshape(values.shape)


def axis_features(
    axis: Axis, fractions: Float[Array, "*shape"], waves: int = 0
) -> list[Float[Array, "*shape"]]:
    """Positions on one axis, in the form that a network reads.

    Args:
        axis: The axis.
        fractions: The positions t, from 0 to 1.
        waves: The number of further frequencies, which a network is slow to make for itself.

    Returns:
        On a periodic axis, cos(2πkt) and sin(2πkt) for k = 1, ..., waves + 1, which are continuous
        where the ends meet. On any other, 2t − 1, then cos(πkt) and sin(πkt) for k = 1, ..., waves.
    """
    if axis.periodic:
        features = []
        frequencies = [2 * jnp.pi * k for k in range(1, waves + 2)]
    else:
        features = [2 * fractions - 1]
        frequencies = [jnp.pi * k for k in range(1, waves + 1)]
    for frequency in frequencies:
        angles = frequency * fractions
        features += [jnp.cos(angles), jnp.sin(angles)]
    return features


def position_features(
    mesh: Mesh, waves: int = 0, axes: Iterable[int] | None = None
) -> Float[Array, "features *shape"]:
    """The `axis_features` of every point of `mesh`, for the given `axes` or else for all."""
    fractions = jnp.asarray(mesh.fractions, float)
    features = []
    for index in range(mesh.domain.dimension) if axes is None else axes:
        features += axis_features(mesh.domain.axes[index], fractions[index], waves)
    return jnp.stack(features)


def count_features(domain: Domain, waves: int = 0, axes: Iterable[int] | None = None) -> int:
    """The number of features that `position_features` gives."""
    count = 0
    for index in range(domain.dimension) if axes is None else axes:
        count += 2 * waves + (2 if domain.axes[index].periodic else 1)
    return count
