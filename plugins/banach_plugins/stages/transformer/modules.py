from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Field, Pointwise, Sampled, rematerialised, resample
from banach.components import Site
from banach.nn import weight_times
from banach_plugins.stages.fno.modules import FourierNetwork
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.layers import Perceptron, count_features, position_features, standardised
from banach_plugins.stages.transformer.settings import Transformer


@final
class AttentionLayer(eqx.Module):
    projections: Pointwise
    output: Pointwise
    feed_forward: Perceptron
    heads: int = eqx.field(static=True)
    galerkin: bool = eqx.field(static=True)

    def __init__(self, settings: Transformer, space: Field, *, key: PRNGKeyArray) -> None:
        keys, width = jax.random.split(key, 3), space.channels
        self.heads, self.galerkin = settings.heads, settings.attention == "galerkin"
        self.projections = Pointwise(width, 3 * width, key=keys[0])
        self.output = Pointwise(
            width + self.heads * count_features(space.domain), width, key=keys[1]
        )
        self.feed_forward = Perceptron((width, 2 * width, width), key=keys[2])

    def __call__(
        self,
        values: Float[Array, "c n"],
        positions: Float[Array, "f n"],
        weights: Float[Array, " n"],
    ) -> Float[Array, "c n"]:
        # Matrices for each head, since XLA's reductions are slow with a further axis.
        queries, keys, carried = (
            jnp.split(each, self.heads) for each in jnp.split(self.projections(values), 3)
        )
        outputs = jnp.split(self.output.weight, self.heads, axis=1)
        for query, key, value, output in zip(queries, keys, carried, outputs, strict=True):
            if self.galerkin:
                key, value = standardised(key), standardised(value)
            else:
                query, key = standardised(query), standardised(key)
            query, key, value = (jnp.concatenate([positions, each]) for each in (query, key, value))
            # Normalised factors would otherwise make the first steps' updates far larger than h.
            moments = (value * weights) @ key.T / len(key)
            # The output map acts on the small moments, which saves a pass over the points.
            values = values + weight_times(output @ moments, query)
        values = values + self.output.bias[:, None]
        return values + self.feed_forward(values)


@final
class AttentionNetwork(ApproximatorModule):
    layers: tuple[AttentionLayer, ...]
    readout: FourierNetwork | Pointwise

    def __init__(
        self, settings: Transformer, site: Site[Field, Field], *, key: PRNGKeyArray
    ) -> None:
        last, *keys = jax.random.split(key, settings.layers + 1)
        space, outputs = site.input, site.output.channels
        self.layers = tuple(AttentionLayer(settings, space, key=key) for key in keys)
        if space.layout == "grid":
            band = Band.resolved_by(
                space.domain, site.sampling.input.shape, settings.modes, settings.padding
            )
            self.readout = FourierNetwork(band, (space.channels, space.channels, outputs), key=last)
        else:
            self.readout = Pointwise(space.channels, outputs, key=last)

    def __call__(self, encoded: Sampled) -> Sampled:
        if isinstance(self.readout, Pointwise):
            return encoded.with_values(self.readout(self._attended(encoded).values))
        grid = self.readout.layers[0].band.working_grid(encoded.grid)
        return self.readout(self._attended(resample(encoded, grid)))

    def _attended(self, function: Sampled) -> Sampled:
        mesh, values = function.mesh, function.values.reshape(len(function.values), -1)
        positions = position_features(mesh).reshape(-1, mesh.size)
        for layer in self.layers:
            values = rematerialised(layer, values, positions, function.weights.ravel())
        return function.with_values(values.reshape(function.values.shape))
