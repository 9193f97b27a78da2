from typing import Self, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach import (
    DecoderModule,
    EncoderModule,
    Fitted,
    Functions,
    Grid,
    Mesh,
    Normaliser,
    Sampled,
    resample,
)


@final
class Basis(eqx.Module):
    """Orthonormal components about a mean, after each channel is scaled to unit variance."""

    normaliser: Normaliser
    mean: Fitted
    components: Fitted
    #: The first coefficient's deviation. One scale for all keeps distances those of L².
    scale: Fitted
    grid: Grid = eqx.field(static=True)

    @classmethod
    def empty(cls, count: int, channels: int, grid: Grid) -> Self:
        shape = (channels, *grid.shape)
        mean, components = Fitted(jnp.zeros(shape)), Fitted(jnp.zeros((count, *shape)))
        return cls(Normaliser.identity(channels), mean, components, Fitted(1.0), grid)

    def fit(self, functions: Functions) -> "Basis":
        normaliser, grid = Normaliser.of(functions), functions.grid
        offset, deviation = (
            m.reshape(-1, *[1] * len(grid.shape)) for m in functions.channel_moments()
        )
        values = (functions.values - offset) / np.where(deviation > 0, deviation, 1)
        mean, root_weights = values.mean(axis=0), np.sqrt(grid.weights)
        centred = ((values - mean) * root_weights).reshape(len(values), -1)
        _, singular, directions = np.linalg.svd(centred, full_matrices=False)

        components = np.zeros(self.components.value.shape)
        rank = min(len(components), int(np.sum(singular > 1e-13 * len(values) ** 0.5)))
        components[:rank] = directions[:rank].reshape(rank, *mean.shape) / root_weights
        scale = singular[0] / len(values) ** 0.5 if rank else 1.0
        return Basis(normaliser, Fitted(mean), Fitted(components), Fitted(scale), grid)

    def coefficients(self, function: Sampled) -> Float[Array, " count"]:
        function = resample(function, self.grid)
        centred = self.normaliser.normalise(function.values) - self.mean.value
        weighted = centred * function.weights / self.scale.value
        return jnp.tensordot(self.components.value, weighted, weighted.ndim)

    def function(self, coefficients: Float[Array, " count"], query: Mesh) -> Sampled:
        centred = jnp.tensordot(coefficients * self.scale.value, self.components.value, 1)
        output = resample(Sampled(centred + self.mean.value, self.grid), query)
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
