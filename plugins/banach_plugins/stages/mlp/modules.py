from itertools import pairwise
from typing import final

import equinox as eqx
import jax
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Pointwise
from banach_plugins.stages.mlp import Activation


@final
class Perceptron(ApproximatorModule):
    """Acts on the first axis, so it serves a vector and the channels of a field alike."""

    layers: tuple[Pointwise, ...]
    activation: Activation = eqx.field(static=True)

    def __init__(
        self, sizes: tuple[int, ...], activation: Activation = "gelu", *, key: PRNGKeyArray
    ) -> None:
        keys = jax.random.split(key, len(sizes) - 1)
        self.layers = tuple(
            Pointwise(*pair, key=key) for pair, key in zip(pairwise(sizes), keys, strict=True)
        )
        self.activation = activation

    def __call__(self, encoded: Float[Array, "inputs *shape"]) -> Float[Array, "outputs *shape"]:
        for layer in self.layers[:-1]:
            encoded = getattr(jax.nn, self.activation)(layer(encoded))
        return self.layers[-1](encoded)
