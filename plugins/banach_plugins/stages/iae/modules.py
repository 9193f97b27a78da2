"""The blocks of IAE-Net, and the network that they make."""

import math
from dataclasses import dataclass
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Field, Grid, Sampled, rematerialised, resample
from banach.nn import weight_times
from banach_plugins.stages.fno.modules import FourierNetwork
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.grids import at_least
from banach_plugins.stages.iae.autoencoders import Autoencoder
from banach_plugins.stages.iae.positions import LatentAxis, in_frequency, in_space

#: An autoencoder starts this small, so that it does not drown the paths that already carry signal.
_FIRST_GAIN = 0.3


@final
@dataclass(frozen=True)
class BlockSizes:
    """What all blocks of a network share.

    Attributes:
        space: The field that a block reads and gives. Its number of channels is the width.
        in_space: The spatial autoencoder's axes, or None if there is no such path.
        in_frequency: The same for the Fourier path.
        band: That path's frequencies.
        coarsest: The coarsest grid that resolves the kernels and the band.
    """

    space: Field
    in_space: tuple[LatentAxis, ...] | None
    in_frequency: tuple[LatentAxis, ...] | None
    band: Band
    coarsest: tuple[int, ...]


@final
class SpatialPath(eqx.Module):
    """An autoencoder in space, with a gain for each channel."""

    autoencoder: Autoencoder
    gains: Float[Array, " width"]

    def __init__(self, sizes: BlockSizes, *, key: PRNGKeyArray) -> None:
        assert sizes.in_space is not None
        width = sizes.space.channels
        self.autoencoder = Autoencoder(width, width, sizes.in_space, key=key)
        self.gains = jnp.full(width, _FIRST_GAIN, float)

    def __call__(
        self, values: Float[Array, "width points"], grid: Grid
    ) -> Float[Array, "width points"]:
        return self.autoencoder(values, in_space(grid), self.gains)


@final
class FourierPath(eqx.Module):
    """F⁻¹ [(r + r′) F h + s], where an autoencoder in frequency makes r′ and s from F h.

    All of r, r′ and s are complex functions of the frequency, one for each channel. So the path is
    a convolution over the whole band, which adapts to its input.
    """

    autoencoder: Autoencoder
    #: Of the real and imaginary parts of r′, and then of s.
    gains: Float[Array, " four_widths"]
    #: The values of r at the latent nodes.
    filters: Float[Array, "four_widths nodes"]
    band: Band = eqx.field(static=True)

    def __init__(self, sizes: BlockSizes, *, key: PRNGKeyArray) -> None:
        assert sizes.in_frequency is not None
        autoencoder_key, filter_key = jax.random.split(key)
        width, nodes = sizes.space.channels, math.prod(axis.nodes for axis in sizes.in_frequency)
        self.autoencoder = Autoencoder(
            2 * width, 4 * width, sizes.in_frequency, key=autoencoder_key
        )
        self.gains = jnp.full(4 * width, _FIRST_GAIN, float)
        filters = 0.5 * jax.random.normal(filter_key, (2 * width, nodes))
        self.filters = jnp.concatenate([filters, jnp.zeros_like(filters)])
        self.band = sizes.band

    def __call__(
        self, values: Float[Array, "width points"], grid: Grid
    ) -> Float[Array, "width points"]:
        width, lines = len(values), in_frequency(self.band)
        spectrum = self.band.analyse(values.reshape(width, *grid.shape), grid)
        # In these units, a function with equal energy in each octave has values of size one.
        shares = np.ones(1)
        for line in lines:
            shares = np.outer(shares, line.weights).ravel()
        units = jnp.asarray(np.sqrt(shares), values.dtype)[None]
        decoded = self.autoencoder(
            spectrum.reshape(2 * width, -1) / units, lines, self.gains, self.filters
        )
        r_real, r_imaginary, s_real, s_imaginary = jnp.split(decoded, 4)
        real, imaginary = spectrum[:, 0], spectrum[:, 1]
        changed = [
            r_real * real - r_imaginary * imaginary + s_real * units,
            r_real * imaginary + r_imaginary * real + s_imaginary * units,
        ]
        return self.band.synthesise(jnp.stack(changed, 1), grid).reshape(values.shape)


@final
class IaeBlock(eqx.Module):
    """B [tanh(a) × b, y], where y is the sum of the autoencoders' paths and (a, b) = A [h, y]."""

    paths: tuple[SpatialPath | FourierPath, ...]
    factors: Float[Array, "twice_width inputs"]
    merge: Float[Array, "width terms"]

    def __init__(self, sizes: BlockSizes, gain: float, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 4)
        width = sizes.space.channels
        paths: list[SpatialPath | FourierPath] = []
        if sizes.in_space is not None:
            paths.append(SpatialPath(sizes, key=keys[0]))
        if sizes.in_frequency is not None:
            paths.append(FourierPath(sizes, key=keys[1]))
        self.paths = tuple(paths)
        terms = 2 * width if paths else width
        self.factors = _drawn(keys[2], 2 * width, terms + 1)  # the last column is the bias
        self.merge = gain * _drawn(keys[3], width, terms)

    @eqx.filter_jit  # so that all the blocks are traced as one
    def __call__(
        self, values: Float[Array, "width points"], grid: Grid
    ) -> Float[Array, "width points"]:
        summed = [sum(path(values, grid) for path in self.paths)] if self.paths else []
        inputs = jnp.concatenate([values, *summed, jnp.ones_like(values[:1])])
        gate, signal = jnp.split(weight_times(self.factors, inputs), 2)
        return weight_times(self.merge, jnp.concatenate([jnp.tanh(gate) * signal, *summed]))


@final
class IaeNetwork(ApproximatorModule):
    """Blocks joined by skip connections, then two Fourier layers.

    Args:
        sizes: Of each block.
        outputs: The number of output channels.
        last_band: The frequencies of the two last layers.
        blocks: The number of blocks.
        skips: With `dense`, a block reads a linear map of all earlier results. Otherwise it reads
            the last result, which with `residual` also bypasses it.
        key: Draws the initial weights.
    """

    blocks: tuple[IaeBlock, ...]
    #: With `dense`, one for each block and one for the output. With `residual`, the bypasses.
    links: tuple[Float[Array, "width _inputs"], ...]
    smoothing: FourierNetwork
    bypass: Float[Array, "outputs width"]
    coarsest: tuple[int, ...] = eqx.field(static=True)
    skips: str = eqx.field(static=True)

    def __init__(
        self,
        sizes: BlockSizes,
        outputs: int,
        last_band: Band,
        *,
        blocks: int,
        skips: str,
        key: PRNGKeyArray,
    ) -> None:
        width = sizes.space.channels
        smoothing_key, *keys = jax.random.split(key, blocks + 1)
        gain = 1.0 if skips == "none" else 0.5
        self.blocks = tuple(IaeBlock(sizes, gain, key=each) for each in keys)
        # Both kinds of skip start as plain sums.
        read = {"dense": range(1, blocks + 2), "residual": [1] * blocks, "none": []}[skips]
        self.links = tuple(jnp.tile(jnp.eye(width), count) for count in read)
        self.smoothing = FourierNetwork(last_band, (width, width, outputs), key=smoothing_key)
        self.bypass = jnp.eye(outputs, width)
        self.coarsest = sizes.coarsest
        self.skips = skips

    def __call__(self, encoded: Sampled) -> Sampled:
        grid = self.smoothing.working_grid(at_least(encoded.grid, self.coarsest))
        results = [resample(encoded, grid).values.reshape(-1, grid.size)]
        for index, block in enumerate(self.blocks):
            values = rematerialised(block, self._next_input(results), grid)
            if self.skips == "residual":
                values = values + weight_times(self.links[index], results[-1])
            results.append(values)
        last = self._next_input(results)
        smoothed = self.smoothing(Sampled(last.reshape(-1, *grid.shape), grid)).values
        return Sampled(smoothed + weight_times(self.bypass, last).reshape(smoothed.shape), grid)

    def _next_input(self, results: list[Array]) -> Array:
        if self.skips == "dense":
            return weight_times(self.links[len(results) - 1], jnp.concatenate(results))
        return results[-1]


def _drawn(key: PRNGKeyArray, outputs: int, inputs: int) -> Float[Array, "outputs inputs"]:
    return jnp.asarray(jax.random.normal(key, (outputs, inputs)) * inputs**-0.5)
