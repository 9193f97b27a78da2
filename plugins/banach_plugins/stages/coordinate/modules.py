from typing import Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import DecoderModule, Field, Normaliser, Pointwise, Sampled
from banach.data import Functions
from banach.geometry import Mesh
from banach_plugins.stages.coordinate.settings import Nomad, Trunk
from banach_plugins.stages.layers import Perceptron, activated, count_features, position_features


@final
class LearnedBasis(DecoderModule):
    network: Perceptron
    bias: Float[Array, " channels"]
    normaliser: Normaliser
    waves: int = eqx.field(static=True)

    def __init__(self, settings: Trunk, space: Field, *, key: PRNGKeyArray) -> None:
        features = count_features(space.domain, settings.waves)
        sizes = (features, *[settings.width] * settings.layers, settings.terms)
        self.network = Perceptron(sizes, settings.activation, key=key)
        self.bias = jnp.zeros(space.channels)
        self.normaliser = Normaliser.identity(space.channels)
        self.waves = settings.waves

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    def __call__(self, latent: Float[Array, " size"], query: Mesh) -> Sampled:
        basis = self.network(position_features(query, self.waves).reshape(-1, query.size))
        values = latent.reshape(len(self.bias), -1) @ basis + self.bias[:, None]
        return Sampled(self.normaliser.restore(values.reshape(-1, *query.shape)), query)


@final
class Manifold(DecoderModule):
    #: The first layer in two parts, so that neither input is repeated for the other.
    by_latent: Float[Array, "width latent"]
    by_position: Pointwise
    network: Perceptron
    normaliser: Normaliser
    waves: int = eqx.field(static=True)

    def __init__(self, settings: Nomad, space: Field, *, key: PRNGKeyArray) -> None:
        keys, width = jax.random.split(key, 3), settings.width
        self.by_latent = Pointwise(settings.latent, width, key=keys[0]).weight
        self.by_position = Pointwise(
            count_features(space.domain, settings.waves), width, key=keys[1]
        )
        sizes = (*[width] * settings.layers, space.channels)
        self.network = Perceptron(sizes, settings.activation, key=keys[2])
        self.normaliser = Normaliser.identity(space.channels)
        self.waves = settings.waves

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    def __call__(self, latent: Float[Array, " latent"], query: Mesh) -> Sampled:
        positions = position_features(query, self.waves).reshape(-1, query.size)
        first = self.by_position(positions) + (self.by_latent @ latent)[:, None]
        values = self.network(activated(first, self.network.activation))
        return Sampled(self.normaliser.restore(values.reshape(-1, *query.shape)), query)
