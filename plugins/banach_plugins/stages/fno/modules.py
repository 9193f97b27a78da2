"""The layers of the Fourier neural operator."""

from collections.abc import Callable, Sequence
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
from banach_plugins.stages.fno.low_rank import LowRankWeights
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.grids import at_least
from banach_plugins.stages.layers import activated
from banach_plugins.stages.pointwise.modules import Lifting


@final
class FourierLayer(eqx.Module):
    """A h + F⁻¹ R F h, where A is affine and R is a complex matrix for each frequency.

    Args:
        band: The frequencies that are kept.
        inputs: The number of input channels.
        outputs: The number of output channels.
        rank: The number of terms in a factorised R. With None, R is whole.
        key: Draws the initial weights.
    """

    local: Pointwise
    #: R's real parts, then its imaginary ones. Complex weights would need conjugated gradients.
    spectral: Float[Array, "frequencies inputs twice_outputs"] | LowRankWeights
    band: Band = eqx.field(static=True)

    def __init__(
        self, band: Band, inputs: int, outputs: int, *, rank: int | None = None, key: PRNGKeyArray
    ) -> None:
        local_key, spectral_key = jax.random.split(key)
        self.local = Pointwise(inputs, outputs, key=local_key)
        if rank is None:
            shape = (band.size, inputs, 2 * outputs)
            self.spectral = jax.random.normal(spectral_key, shape) / inputs
        else:
            self.spectral = LowRankWeights(band, inputs, outputs, rank, key=spectral_key)
        self.band = band

    def __call__(
        self, values: Float[Array, "inputs *shape"], grid: Grid
    ) -> Float[Array, "outputs *shape"]:
        return self.local(values) + self._convolved(self.band.analyse(values, grid), grid)

    def after(
        self, widen: Pointwise, narrow: Float[Array, "few *shape"], grid: Grid
    ) -> Float[Array, "outputs *shape"]:
        """`self(widen(narrow), grid)`, computed faster.

        `widen` is affine, so it commutes with the transform, and only the few channels of
        `narrow` need to be transformed.
        """
        # With a channel of ones, the affine map is one matrix.
        matrix = jnp.column_stack([widen.weight, widen.bias])
        narrow = jnp.concatenate([narrow, jnp.ones_like(narrow[:1])])
        local = eqx.tree_at(lambda layer: layer.weight, self.local, self.local.weight @ matrix)
        spectrum = jnp.tensordot(matrix, self.band.analyse(narrow, grid), 1)
        values: Array = local(narrow) + self._convolved(spectrum, grid)
        return values

    def _convolved(
        self, spectrum: Float[Array, "inputs 2 frequencies"], grid: Grid
    ) -> Float[Array, "outputs *shape"]:
        if isinstance(self.spectral, LowRankWeights):
            return self.band.synthesise(self.spectral(spectrum), grid)
        products = rows_times(spectrum.transpose(2, 1, 0), self.spectral)
        times_real, times_imaginary = jnp.split(products, 2, axis=-1)
        real = times_real[:, 0] - times_imaginary[:, 1]
        imaginary = times_imaginary[:, 0] + times_real[:, 1]
        return self.band.synthesise(jnp.stack([real, imaginary], 1).transpose(2, 1, 0), grid)


@final
class FourierNetwork(ApproximatorModule):
    """Fourier layers with GELU between them.

    The output is on the input's grid, which is first refined if it is too coarse for the band.

    Args:
        band: The frequencies that are kept.
        widths: The number of channels in the input, and then after each layer.
        rank: The number of terms in each factorised R. With None, they are whole.
        key: Draws the initial weights.
    """

    layers: tuple[FourierLayer, ...]

    def __init__(
        self, band: Band, widths: Sequence[int], *, rank: int | None = None, key: PRNGKeyArray
    ) -> None:
        keys = jax.random.split(key, len(widths) - 1)
        self.layers = tuple(
            FourierLayer(band, inputs, outputs, rank=rank, key=layer_key)
            for (inputs, outputs), layer_key in zip(pairwise(widths), keys, strict=True)
        )

    def working_grid(self, grid: Grid) -> Grid:
        """The grid that the layers work on, for an input on `grid`."""
        return at_least(grid, self.layers[0].band.coarsest)

    def __call__(self, encoded: Sampled) -> Sampled:
        return self._run(encoded, first_layer=self.layers[0])

    def after(self, encoder: EncoderModule, function: Sampled) -> Value:
        if not isinstance(encoder, Lifting):
            return super().after(encoder, function)
        fused = partial(self.layers[0].after, encoder.widen)
        return self._run(encoder.features(function), first_layer=fused)

    def _run(self, function: Sampled, first_layer: Callable[[Array, Grid], Array]) -> Sampled:
        grid = self.working_grid(function.grid)

        def later_layer(layer: FourierLayer, values: Array) -> Array:
            return layer(activated(values), grid)

        values = first_layer(resample(function, grid).values, grid)
        for layer in self.layers[1:]:
            values = rematerialised(later_layer, layer, values)
        return Sampled(values, grid)
