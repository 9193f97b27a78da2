from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import (
    ApproximatorModule,
    EncoderModule,
    Grid,
    Pointwise,
    Sampled,
    rematerialised,
    resample,
)
from banach.geometry import Value
from banach.nn import rows_times
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.layers import activated
from banach_plugins.stages.pointwise.modules import Lifting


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
        return self.local(values) + self._convolved(self.band.analyse(values, grid), grid)

    def after(
        self, widen: Pointwise, narrow: Float[Array, "few *n"], grid: Grid
    ) -> Float[Array, "outputs *n"]:
        """`self(widen(narrow), grid)`, with only the few channels transformed and mixed."""
        matrix = jnp.column_stack([widen.weight, widen.bias])
        narrow = jnp.concatenate([narrow, jnp.ones_like(narrow[:1])])
        local = eqx.tree_at(lambda each: each.weight, self.local, self.local.weight @ matrix)
        spectrum = jnp.tensordot(matrix, self.band.analyse(narrow, grid), 1)
        values: Array = local(narrow) + self._convolved(spectrum, grid)
        return values

    def _convolved(self, spectrum: Float[Array, "inputs 2 band"], grid: Grid) -> Array:
        products = rows_times(spectrum.transpose(2, 1, 0), self.spectral)
        by_real, by_imaginary = jnp.split(products, 2, axis=-1)
        mixed = [by_real[:, 0] - by_imaginary[:, 1], by_imaginary[:, 0] + by_real[:, 1]]
        return self.band.synthesise(jnp.stack(mixed, 1).transpose(2, 1, 0), grid)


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
        return self._from(encoded, self.layers[0])

    def after(self, encoder: EncoderModule, function: Sampled) -> Value:
        if not isinstance(encoder, Lifting):
            return super().after(encoder, function)
        return self._from(encoder.features(function), partial(self.layers[0].after, encoder.widen))

    def _from(self, function: Sampled, first: Callable[[Array, Grid], Array]) -> Sampled:
        grid = self.layers[0].band.working_grid(function.grid)
        values = first(resample(function, grid).values, grid)
        for layer in self.layers[1:]:
            values = rematerialised(lambda each, h: each(activated(h), grid), layer, values)
        return Sampled(values, grid)
