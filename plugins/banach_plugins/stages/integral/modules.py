"""An encoder and a decoder that each apply one integral transform over the whole domain."""

from typing import Self, final

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from banach import DecoderModule, EncoderModule, Field, Normaliser, Pointwise, Sampled
from banach.data import Functions
from banach.geometry import Mesh
from banach_plugins.stages.integral.transforms import Expansion, KernelNetwork, Mixer, Reduction
from banach_plugins.stages.layers import Perceptron, count_features, position_features

#: How many further frequencies of each coordinate a kernel reads.
_WAVES = 3


@final
class KernelIntegrals(EncoderModule):
    """z_j = ∫ κ_j(a(x), x) a(x) dx, where a is an affine map of the normalised input.

    The encoding has the shape (width, nodes), flattened.

    Args:
        space: The input's space.
        width: The number of channels of a.
        nodes: The number of integrals of each channel.
        key: Draws the initial weights.
    """

    normaliser: Normaliser
    lift: Pointwise
    reduce: Reduction
    mixer: Mixer

    def __init__(self, space: Field, width: int, nodes: int, *, key: PRNGKeyArray) -> None:
        lift_key, kernel_key, mixer_key = jax.random.split(key, 3)
        features = count_features(space.domain, _WAVES)
        self.normaliser = Normaliser.identity(space.channels)
        self.lift = Pointwise(space.channels, width, key=lift_key)
        self.reduce = Reduction(KernelNetwork(width, features, nodes, key=kernel_key))
        self.mixer = Mixer(width, key=mixer_key)

    def fit(self, inputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(inputs))

    def __call__(self, function: Sampled) -> Float[Array, " size"]:
        lifted = self.lift(self.normaliser.normalise(function.values))
        as_one_line = lifted.reshape(len(lifted), 1, -1)
        integrals = self.reduce(as_one_line, _positions(function.mesh), function.weights.ravel())
        return self.mixer(integrals).ravel()


@final
class KernelSum(DecoderModule):
    """A small network of Σ_j κ_j(g, y) z_j, where g is a learned summary of z.

    The latent vector z has the shape (width, nodes), flattened.

    Args:
        space: The output's space.
        width: The number of channels of the sum.
        nodes: The number of terms.
        key: Draws the initial weights.
    """

    expand: Expansion
    narrow: Perceptron
    normaliser: Normaliser

    def __init__(self, space: Field, width: int, nodes: int, *, key: PRNGKeyArray) -> None:
        kernel_key, narrow_key = jax.random.split(key)
        features = count_features(space.domain, _WAVES)
        self.expand = Expansion(KernelNetwork(width, features, nodes, key=kernel_key))
        self.narrow = Perceptron((width, 4 * width, space.channels), key=narrow_key)
        self.normaliser = Normaliser.identity(space.channels)

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    def __call__(self, latent: Float[Array, " size"], query: Mesh) -> Sampled:
        summed = self.expand(latent.reshape(-1, self.expand.nodes, 1), _positions(query))
        values = self.narrow(summed).reshape(-1, *query.shape)
        return Sampled(self.normaliser.restore(values), query)


def _positions(mesh: Mesh) -> Float[Array, "features points"]:
    return position_features(mesh, _WAVES).reshape(-1, mesh.size)
