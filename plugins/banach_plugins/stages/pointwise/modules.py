from dataclasses import replace
from typing import Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import (
    DecoderModule,
    Domain,
    EncoderModule,
    Field,
    Functions,
    Mesh,
    Normaliser,
    Pointwise,
    Sampled,
    resample,
)


def position_features(mesh: Mesh, axes: tuple[int, ...]) -> list[Float[Array, "*shape"]]:
    """Position along `axes`, scaled to [-1, 1], and continuous across a periodic seam."""
    features = []
    for index in axes:
        fraction = jnp.asarray(mesh.fractions[index], float)
        if mesh.domain.axes[index].periodic:
            features += [jnp.cos(2 * jnp.pi * fraction), jnp.sin(2 * jnp.pi * fraction)]
        else:
            features.append(2 * fraction - 1)
    return features


@final
class Lifting(EncoderModule):
    normaliser: Normaliser
    widen: Pointwise
    domain: Domain = eqx.field(static=True)
    positions: tuple[int, ...] = eqx.field(static=True)

    def __init__(
        self, channels: int, output: Field, positions: tuple[int, ...], *, key: PRNGKeyArray
    ) -> None:
        features = sum(1 + output.domain.axes[index].periodic for index in positions)
        self.normaliser = Normaliser.identity(channels)
        self.widen = Pointwise(channels + features, output.channels, key=key)
        self.domain = output.domain
        self.positions = positions

    def fit(self, inputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(inputs))

    def __call__(self, function: Sampled) -> Sampled:
        mesh = replace(function.mesh, domain=self.domain)
        values = self.normaliser.normalise(function.values)
        features = [feature[None] for feature in position_features(mesh, self.positions)]
        return Sampled(self.widen(jnp.concatenate([values, *features], dtype=values.dtype)), mesh)


@final
class Projection(DecoderModule):
    hidden: Pointwise
    narrow: Pointwise
    normaliser: Normaliser

    def __init__(self, width: int, hidden: int, channels: int, *, key: PRNGKeyArray) -> None:
        first, second = jax.random.split(key)
        self.hidden = Pointwise(width, hidden, key=first)
        self.narrow = Pointwise(hidden, channels, key=second)
        self.normaliser = Normaliser.identity(channels)

    def fit(self, outputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(outputs))

    def __call__(self, latent: Sampled, query: Mesh) -> Sampled:
        output = resample(
            latent.with_values(self.narrow(jax.nn.gelu(self.hidden(latent.values)))), query
        )
        return output.with_values(self.normaliser.restore(output.values))
