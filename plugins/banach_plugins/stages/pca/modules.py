from collections.abc import Iterator
from typing import Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import DecoderModule, EncoderModule, Fitted, Normaliser, Sampled, resample
from banach.data import Functions
from banach.geometry import Floats, Mesh
from banach_plugins.stages.pca.svd import at_once, in_passes


@final
class Basis(eqx.Module):
    """Orthonormal components about a mean, after each channel is scaled to unit variance."""

    normaliser: Normaliser
    mean: Fitted
    components: Fitted
    #: The first coefficient's deviation. One scale for all keeps distances those of L².
    scale: Fitted
    mesh: Mesh = eqx.field(static=True)

    @classmethod
    def empty(cls, count: int, channels: int, mesh: Mesh) -> Self:
        shape = (channels, *mesh.shape)
        mean, components = Fitted(jnp.zeros(shape)), Fitted(jnp.zeros((count, *shape)))
        return cls(Normaliser.identity(channels), mean, components, Fitted(1.0), mesh)

    def fit(self, functions: Functions) -> "Basis":
        mesh, count = functions.mesh, len(self.components.value)
        offset, deviation = (
            m.reshape(-1, *[1] * len(mesh.shape)) for m in functions.channel_moments()
        )
        deviation, root_weights = np.where(deviation > 0, deviation, 1), np.sqrt(mesh.weights)
        mean = functions.mean().values[0]

        def rows() -> Iterator[Floats]:
            for chunk in functions.chunks():
                yield ((chunk.values - mean) * (root_weights / deviation)).reshape(len(chunk), -1)

        singular, directions = in_passes(rows, count) if functions.is_streamed else at_once(rows)
        components = np.zeros(self.components.value.shape)
        rank = min(count, int(np.sum(singular > 1e-13 * len(functions) ** 0.5)))
        components[:rank] = directions[:rank].reshape(rank, *mean.shape) / root_weights
        scale = singular[0] / len(functions) ** 0.5 if rank else 1.0
        centre = Fitted((mean - offset) / deviation)
        return Basis(Normaliser.of(functions), centre, Fitted(components), Fitted(scale), mesh)

    def coefficients(self, function: Sampled) -> Float[Array, " count"]:
        function = resample(function, self.mesh)
        centred = self.normaliser.normalise(function.values) - self.mean.value
        weighted = centred * function.weights / self.scale.value
        return jnp.tensordot(self.components.value, weighted, weighted.ndim)

    def function(self, coefficients: Float[Array, " count"], query: Mesh) -> Sampled:
        centred = jnp.tensordot(coefficients * self.scale.value, self.components.value, 1)
        output = resample(Sampled(centred + self.mean.value, self.mesh), query)
        return output.with_values(self.normaliser.restore(output.values))


@final
class Analysis(EncoderModule):
    basis: Basis

    def fit(self, inputs: Functions) -> Self:
        return self.with_(basis=self.basis.fit(inputs))

    def __call__(self, function: Sampled) -> Float[Array, " count"]:
        return self.basis.coefficients(function)


@final
class Synthesis(DecoderModule):
    basis: Basis

    def fit(self, outputs: Functions) -> Self:
        return self.with_(basis=self.basis.fit(outputs))

    def __call__(self, latent: Float[Array, " count"], query: Mesh) -> Sampled:
        return self.basis.function(latent, query)

    def encode(self, function: Sampled) -> Float[Array, " count"]:
        return self.basis.coefficients(function)
