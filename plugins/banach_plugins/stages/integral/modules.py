from typing import Self, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import DecoderModule, EncoderModule, Field, Normaliser, Pointwise, Sampled
from banach.data import Functions
from banach.geometry import Mesh
from banach_plugins.stages.integral.transforms import Expansion, Kernel, Mixer, Reduction
from banach_plugins.stages.layers import Perceptron, count_features, position_features

_WAVES = 3


def _positions(mesh: Mesh) -> Float[Array, "features points"]:
    return position_features(mesh, _WAVES).reshape(-1, mesh.size)


@final
class Integrals(EncoderModule):
    normaliser: Normaliser
    lift: Pointwise
    reduce: Reduction
    mixer: Mixer

    def __init__(self, space: Field, width: int, nodes: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.normaliser = Normaliser.identity(space.channels)
        self.lift = Pointwise(space.channels, width, key=keys[0])
        self.reduce = Reduction(
            Kernel(width, count_features(space.domain, _WAVES), nodes, key=keys[1])
        )
        self.mixer = Mixer(width, key=keys[2])

    def fit(self, inputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(inputs))

    def __call__(self, function: Sampled) -> Float[Array, " size"]:
        lifted = self.lift(self.normaliser.normalise(function.values))
        line = lifted.reshape(len(lifted), 1, -1)
        return self.mixer(
            self.reduce(line, _positions(function.mesh), jnp.ravel(function.weights))
        ).ravel()


@final
class Superposition(DecoderModule):
    expand: Expansion
    narrow: Perceptron
    normaliser: Normaliser

    def __init__(self, space: Field, width: int, nodes: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key)
        self.expand = Expansion(
            Kernel(width, count_features(space.domain, _WAVES), nodes, key=keys[0])
        )
        self.narrow = Perceptron((width, 4 * width, space.channels), key=keys[1])
        self.normaliser = Normaliser.identity(space.channels)

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    def __call__(self, latent: Float[Array, " size"], query: Mesh) -> Sampled:
        summed = self.expand(latent.reshape(-1, len(self.expand.summary), 1), _positions(query))
        return Sampled(
            self.normaliser.restore(self.narrow(summed).reshape(-1, *query.shape)), query
        )
