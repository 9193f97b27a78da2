"""Principal components: from a function to its coefficients, and back."""

from collections.abc import Iterator
from typing import Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import DecoderModule, EncoderModule, Fitted, Normaliser, Sampled, resample
from banach.data import Functions
from banach.geometry import Floats, Mesh
from banach.nn import normalising_moments
from banach_plugins.stages.pca.svd import fits_at_once, svd_at_once, svd_in_passes

#: A component whose standard deviation is below this is rounding, and is left at zero.
_NEGLIGIBLE = 1e-13


@final
class PcaBasis(eqx.Module):
    """The principal components of normalised functions, orthonormal in the mesh's L².

    Attributes:
        normaliser: Scales each channel to unit variance.
        mean: The mean normalised function, of shape (channel, *mesh.shape).
        components: Of shape (component, channel, *mesh.shape).
        scale: The standard deviation along the first component. All coefficients are divided by
            this one number, so that their distances stay proportional to those in L².
        mesh: Where the mean and the components are given.
    """

    normaliser: Normaliser
    mean: Fitted
    components: Fitted
    scale: Fitted
    mesh: Mesh = eqx.field(static=True)

    @classmethod
    def empty(cls, count: int, channels: int, mesh: Mesh) -> Self:
        """A basis of `count` components, which are zero until it is fitted."""
        shape = (channels, *mesh.shape)
        return cls(
            normaliser=Normaliser.identity(channels),
            mean=Fitted(jnp.zeros(shape)),
            components=Fitted(jnp.zeros((count, *shape))),
            scale=Fitted(1.0),
            mesh=mesh,
        )

    def fit(self, functions: Functions) -> "PcaBasis":
        """The basis of these functions, with as many components as this one has."""
        mesh, count = functions.mesh, len(self.components.value)
        by_channel = (-1,) + (1,) * len(mesh.shape)
        offset, deviation = normalising_moments(functions)
        # As in a Normaliser, a constant channel becomes zero.
        divisor = np.where(deviation > 0, deviation, np.inf).reshape(by_channel)
        root_weights = np.sqrt(mesh.weights)
        mean = functions.mean().values[0]

        def rows() -> Iterator[Floats]:
            """The centred functions, scaled so that their dot product is that of L²."""
            for chunk in functions.chunks():
                yield ((chunk.values - mean) * (root_weights / divisor)).reshape(len(chunk), -1)

        if functions.is_streamed or not fits_at_once(len(functions), mean.size, count):
            singular, directions = svd_in_passes(rows, count)
        else:
            singular, directions = svd_at_once(rows)
        deviations = singular / len(functions) ** 0.5
        rank = min(count, int(np.sum(deviations > _NEGLIGIBLE)))
        components = np.zeros(self.components.value.shape)
        components[:rank] = directions[:rank].reshape(rank, *mean.shape) / root_weights
        return PcaBasis(
            normaliser=Normaliser(Fitted(offset), Fitted(deviation)),
            mean=Fitted((mean - offset.reshape(by_channel)) / divisor),
            components=Fitted(components),
            scale=Fitted(deviations[0] if rank > 0 else 1.0),
            mesh=mesh,
        )

    def coefficients(self, function: Sampled) -> Float[Array, " count"]:
        """The inner products of a function, on any mesh, with the components."""
        function = resample(function, self.mesh)
        centred = self.normaliser.normalise(function.values) - self.mean.value
        weighted = centred * function.weights[None] / self.scale.value
        return jnp.tensordot(self.components.value, weighted, weighted.ndim)

    def function(self, coefficients: Float[Array, " count"], query: Mesh) -> Sampled:
        """The function with these coefficients, on `query` and in physical units."""
        centred = jnp.tensordot(coefficients * self.scale.value, self.components.value, 1)
        output = resample(Sampled(centred + self.mean.value, self.mesh), query)
        return output.with_values(self.normaliser.restore(output.values))


@final
class PcaCoefficients(EncoderModule):
    """Encodes a function as its coefficients on the principal components."""

    basis: PcaBasis

    def fit(self, inputs: Functions) -> Self:
        return self.with_(basis=self.basis.fit(inputs))

    def __call__(self, function: Sampled) -> Float[Array, " count"]:
        return self.basis.coefficients(function)


@final
class PcaSeries(DecoderModule):
    """Decodes coefficients as the mean plus a combination of the principal components."""

    basis: PcaBasis

    def fit(self, outputs: Functions) -> Self:
        return self.with_(basis=self.basis.fit(outputs))

    def __call__(self, latent: Float[Array, " count"], query: Mesh) -> Sampled:
        return self.basis.function(latent, query)

    def encode(self, function: Sampled) -> Float[Array, " count"]:
        return self.basis.coefficients(function)
