from itertools import pairwise
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import (
    ApproximatorModule,
    Grid,
    Pointwise,
    Sampled,
    rematerialised,
    resample,
    rows_times,
)
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.layers import activated


@final
class FourierLayer(eqx.Module):
    """A h + F⁻¹ R F h."""

    local: Pointwise
    #: Real parts, then imaginary. Complex weights would need their gradients conjugated.
    spectral: Float[Array, "band inputs 2*outputs"]
    band: Band = eqx.field(static=True)

    def __init__(self, band: Band, inputs: int, outputs: int, *, key: PRNGKeyArray) -> None:
        local_key, spectral_key = jax.random.split(key)
        self.local = Pointwise(inputs, outputs, key=local_key)
        self.spectral = jax.random.normal(spectral_key, (band.size, inputs, 2 * outputs)) / inputs
        self.band = band

    def __call__(self, values: Float[Array, "inputs *n"], grid: Grid) -> Float[Array, "outputs *n"]:
        spectrum = self.band.analyse(values, grid).transpose(2, 1, 0)
        by_real, by_imaginary = jnp.split(rows_times(spectrum, self.spectral), 2, axis=-1)
        mixed = [by_real[:, 0] - by_imaginary[:, 1], by_imaginary[:, 0] + by_real[:, 1]]
        return self.local(values) + self.band.synthesise(
            jnp.stack(mixed, 1).transpose(2, 1, 0), grid
        )


@final
class FourierNetwork(ApproximatorModule):
    layers: tuple[FourierLayer, ...]

    def __init__(self, band: Band, widths: tuple[int, ...], *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, len(widths) - 1)
        self.layers = tuple(
            FourierLayer(band, *sizes, key=key)
            for sizes, key in zip(pairwise(widths), keys, strict=True)
        )

    def __call__(self, encoded: Sampled) -> Sampled:
        grid = self.layers[0].band.working_grid(encoded.grid)
        values = resample(encoded, grid).values
        for layer in self.layers[:-1]:
            values = rematerialised(lambda each, h: activated(each(h, grid)), layer, values)
        return Sampled(self.layers[-1](values, grid), grid)
