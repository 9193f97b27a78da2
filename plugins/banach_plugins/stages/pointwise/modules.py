from dataclasses import replace
from typing import Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from banach import DecoderModule, EncoderModule, Field, Normaliser, Pointwise, Sampled, resample
from banach.data import Functions
from banach.geometry import Mesh
from banach.spaces import Domain
from banach_plugins.stages.layers import activated, count_features, position_features


@final
class Lifting(EncoderModule):
    normaliser: Normaliser
    widen: Pointwise
    domain: Domain = eqx.field(static=True)
    positions: tuple[int, ...] = eqx.field(static=True)

    def __init__(
        self, channels: int, output: Field, positions: tuple[int, ...], *, key: PRNGKeyArray
    ) -> None:
        features = count_features(output.domain, axes=positions)
        self.normaliser = Normaliser.identity(channels)
        self.widen = Pointwise(channels + features, output.channels, key=key)
        self.domain = output.domain
        self.positions = positions

    def fit(self, inputs: Functions) -> Self:
        return self.with_(normaliser=Normaliser.of(inputs))

    def __call__(self, function: Sampled) -> Sampled:
        narrow = self.features(function)
        return narrow.with_values(self.widen(narrow.values))

    def features(self, function: Sampled) -> Sampled:
        mesh = replace(function.mesh, domain=self.domain)
        values = self.normaliser.normalise(function.values)
        if self.positions:  # ONNX cannot join an empty array
            features = position_features(mesh, axes=self.positions)
            values = jnp.concatenate([values, features], dtype=values.dtype)
        return Sampled(values, mesh)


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
            latent.with_values(self.narrow(activated(self.hidden(latent.values)))), query
        )
        return output.with_values(self.normaliser.restore(output.values))
