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
    layers: tuple[Pointwise, ...]
    activation: str = eqx.field(static=True)

    def __init__(
        self, sizes: Sequence[int], activation: str = "gelu", *, key: PRNGKeyArray
    ) -> None:
        keys = jax.random.split(key, len(sizes) - 1)
        self.layers = tuple(
            Pointwise(*pair, key=key) for pair, key in zip(pairwise(sizes), keys, strict=True)
        )
        self.activation = activation

    def __call__(self, values: Float[Array, "inputs *shape"]) -> Float[Array, "outputs *shape"]:
        for layer in self.layers[:-1]:
            values = activated(layer(values), self.activation)
        return self.layers[-1](values)


def activated(values: Array, activation: str = "gelu") -> Array:
    """As a matrix, which the products on either side take, so that XLA makes one pass fewer."""
    flat: Array = getattr(jax.nn, activation)(values.reshape(len(values), -1))
    return flat.reshape(values.shape)


def standardised(values: Array) -> Array:
    """Layer normalisation without a gain or bias, which the next affine map would absorb."""
    flat = values.reshape(len(values), -1)  # XLA reduces a matrix fastest
    centred = flat - flat.mean(0, keepdims=True)
    scale = jax.lax.rsqrt(jnp.square(centred).mean(0, keepdims=True) + 1e-5)
    return (centred * scale).reshape(values.shape)


def axis_features(axis: Axis, fractions: Array, waves: int = 0) -> list[Array]:
    """Position scaled to [-1, 1] or, to be continuous across a seam, as a cosine and a sine.

    `waves` adds that many more frequencies, which a network is slow to make for itself.
    """
    angles = [
        (1 + axis.periodic) * jnp.pi * k * fractions for k in range(1, waves + axis.periodic + 1)
    ]
    harmonics = [wave(angle) for angle in angles for wave in (jnp.cos, jnp.sin)]
    return harmonics if axis.periodic else [2 * fractions - 1, *harmonics]


def position_features(
    mesh: Mesh, waves: int = 0, axes: Iterable[int] | None = None
) -> Float[Array, "features *shape"]:
    fractions = jnp.asarray(mesh.fractions, float)
    features = [
        feature
        for index in (range(len(fractions)) if axes is None else axes)
        for feature in axis_features(mesh.domain.axes[index], fractions[index], waves)
    ]
    return jnp.stack(features)


def count_features(domain: Domain, waves: int = 0, axes: Iterable[int] | None = None) -> int:
    indices = range(domain.dimension) if axes is None else axes
    return sum(1 + domain.axes[index].periodic + 2 * waves for index in indices)
