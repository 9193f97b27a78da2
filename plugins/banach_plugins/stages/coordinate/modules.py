"""Networks of the query point."""

from collections.abc import Sequence
from typing import Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import DecoderModule, Field, Normaliser, Pointwise, Sampled
from banach.data import Functions
from banach.geometry import Mesh
from banach_plugins.stages.layers import Perceptron, activated, count_features, position_features


@final
class TrunkNetwork(DecoderModule):
    """Channel c of the output is Σ_k b_ck τ_k(y) + bias_c, where τ is a network.

    The latent vector is b, of shape (channel, term), flattened.

    Args:
        space: The output's space.
        terms: The number of basis functions τ_k.
        hidden: The width of each hidden layer.
        activation: The name of the function in `jax.nn` that follows each hidden layer.
        waves: How many further frequencies of each coordinate the network reads.
        key: Draws the initial weights.
    """

    network: Perceptron
    bias: Float[Array, " channels"]
    normaliser: Normaliser
    waves: int = eqx.field(static=True)

    def __init__(
        self,
        space: Field,
        *,
        terms: int,
        hidden: Sequence[int],
        activation: str,
        waves: int,
        key: PRNGKeyArray,
    ) -> None:
        features = count_features(space.domain, waves)
        self.network = Perceptron((features, *hidden, terms), activation, key=key)
        self.bias = jnp.zeros(space.channels)
        self.normaliser = Normaliser.identity(space.channels)
        self.waves = waves

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    def __call__(self, latent: Float[Array, " size"], query: Mesh) -> Sampled:
        basis = self.network(position_features(query, self.waves).reshape(-1, query.size))
        values = latent.reshape(len(self.bias), -1) @ basis + self.bias[:, None]
        return Sampled(self.normaliser.restore(values.reshape(-1, *query.shape)), query)


@final
class NomadNetwork(DecoderModule):
    """The output is f(β, y), for one network f of the latent vector β and the point y.

    Args:
        space: The output's space.
        latent: The size of β.
        hidden: The width of each hidden layer.
        activation: The name of the function in `jax.nn` that follows each hidden layer.
        waves: How many further frequencies of each coordinate the network reads.
        key: Draws the initial weights.
    """

    #: The first layer is in two parts, so that β need not be repeated at every point.
    by_latent: Float[Array, "width latent"]
    by_position: Pointwise
    network: Perceptron
    normaliser: Normaliser
    waves: int = eqx.field(static=True)

    def __init__(
        self,
        space: Field,
        *,
        latent: int,
        hidden: Sequence[int],
        activation: str,
        waves: int,
        key: PRNGKeyArray,
    ) -> None:
        latent_key, position_key, network_key = jax.random.split(key, 3)
        features = count_features(space.domain, waves)
        self.by_latent = Pointwise(latent, hidden[0], key=latent_key).weight
        self.by_position = Pointwise(features, hidden[0], key=position_key)
        self.network = Perceptron((*hidden, space.channels), activation, key=network_key)
        self.normaliser = Normaliser.identity(space.channels)
        self.waves = waves

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    def __call__(self, latent: Float[Array, " latent"], query: Mesh) -> Sampled:
        positions = position_features(query, self.waves).reshape(-1, query.size)
        first_layer = self.by_position(positions) + (self.by_latent @ latent)[:, None]
        values = self.network(activated(first_layer, self.network.activation))
        return Sampled(self.normaliser.restore(values.reshape(-1, *query.shape)), query)
