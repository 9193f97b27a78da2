"""Convolutions, and the two networks made of them. They count in grid points, not in lengths."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Grid, Pointwise, Sampled, rematerialised, resample
from banach.spaces import Domain
from banach_plugins.stages.layers import activated


@final
class Convolution(eqx.Module):
    """A stencil of three points on each axis, as one matrix product of shifted copies.

    Args:
        domain: The box. Beyond its ends a periodic axis wraps round, and any other is zero.
        inputs: The number of input channels.
        outputs: The number of output channels.
        dilation: The distance between the stencil's points, in grid points.
        key: Draws the initial weights.
    """

    mix: Pointwise
    domain: Domain = eqx.field(static=True)
    dilation: int = eqx.field(static=True)

    def __init__(
        self, domain: Domain, inputs: int, outputs: int, dilation: int = 1, *, key: PRNGKeyArray
    ) -> None:
        self.mix = Pointwise(3**domain.dimension * inputs, outputs, key=key)
        self.domain = domain
        self.dilation = dilation

    def __call__(self, values: Float[Array, "inputs *shape"]) -> Float[Array, "outputs *shape"]:
        return rematerialised(lambda: self.mix(self._shifted_copies(values)))

    def _shifted_copies(
        self, values: Float[Array, "inputs *shape"]
    ) -> Float[Array, "copies *shape"]:
        for index, axis in enumerate(self.domain.axes, start=1):
            size = values.shape[index]
            padding = [(0, 0)] * values.ndim
            padding[index] = (self.dilation, self.dilation)
            padded = jnp.pad(values, padding, "wrap" if axis.periodic else "constant")
            copies = [
                jax.lax.slice_in_dim(padded, start, start + size, axis=index)
                for start in (0, self.dilation, 2 * self.dilation)
            ]
            values = jnp.concatenate(copies)
        return values


@final
class ResidualBlock(eqx.Module):
    """h + C₂ GELU(C₁ h), for two convolutions of `width` channels."""

    first: Convolution
    second: Convolution

    def __init__(self, domain: Domain, width: int, dilation: int = 1, *, key: PRNGKeyArray) -> None:
        first_key, second_key = jax.random.split(key)
        self.first = Convolution(domain, width, width, dilation, key=first_key)
        self.second = Convolution(domain, width, width, dilation, key=second_key)

    def __call__(self, values: Float[Array, "width *shape"]) -> Float[Array, "width *shape"]:
        return values + self.second(activated(self.first(values)))


@final
class ResidualNetwork(ApproximatorModule):
    """Residual blocks with rising dilations, then an affine readout.

    Args:
        grid: The network's own grid. Inputs are interpolated to it, and outputs are on it.
        width: The number of input channels, which each block keeps.
        outputs: The number of output channels.
        blocks: The number of residual blocks.
        key: Draws the initial weights.
    """

    blocks: tuple[ResidualBlock, ...]
    readout: Pointwise
    grid: Grid = eqx.field(static=True)

    def __init__(
        self, grid: Grid, width: int, outputs: int, blocks: int, *, key: PRNGKeyArray
    ) -> None:
        readout_key, *block_keys = jax.random.split(key, blocks + 1)
        largest_dilation = max(min(grid.shape) // 4, 1)
        cycle = largest_dilation.bit_length()
        self.blocks = tuple(
            ResidualBlock(grid.domain, width, dilation=2 ** (index % cycle), key=block_key)
            for index, block_key in enumerate(block_keys)
        )
        self.readout = Pointwise(width, outputs, key=readout_key)
        self.grid = grid

    def __call__(self, encoded: Sampled) -> Sampled:
        values = resample(encoded, self.grid).values
        for block in self.blocks:
            values = block(values)
        return Sampled(self.readout(values), self.grid)


@final
class Level(eqx.Module):
    """One grid of a U-Net, with all the coarser ones inside it.

    Args:
        domain: The box.
        widths: The number of channels on this level, and then on each coarser one.
        key: Draws the initial weights.
    """

    before: ResidualBlock
    #: The way down, the next level, the way up, and the block that blends it in.
    coarser: "tuple[Pointwise, Level, Pointwise, ResidualBlock] | None"

    def __init__(self, domain: Domain, widths: list[int], *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 5)
        self.before = ResidualBlock(domain, widths[0], key=keys[0])
        if len(widths) == 1:
            self.coarser = None
        else:
            self.coarser = (
                Pointwise(widths[0], widths[1], key=keys[1]),
                Level(domain, widths[1:], key=keys[2]),
                Pointwise(widths[1], widths[0], key=keys[3]),
                ResidualBlock(domain, widths[0], key=keys[4]),
            )

    def __call__(self, values: Float[Array, "width *shape"]) -> Float[Array, "width *shape"]:
        values = self.before(values)
        if self.coarser is None:
            return values
        down, level, up, after = self.coarser
        coarse = up(level(down(_downsampled(values))))
        return after(values + _upsampled(coarse, values.shape))


@final
class UNetwork(ApproximatorModule):
    """The levels of a U-Net, then an affine readout.

    Args:
        grid: The network's own grid. Inputs are interpolated to it, and outputs are on it.
        width: The number of input channels. Coarser levels have twice as many.
        outputs: The number of output channels.
        levels: The number of times that the grid is halved.
        key: Draws the initial weights.
    """

    finest: Level
    readout: Pointwise
    grid: Grid = eqx.field(static=True)

    def __init__(
        self, grid: Grid, width: int, outputs: int, levels: int, *, key: PRNGKeyArray
    ) -> None:
        levels_key, readout_key = jax.random.split(key)
        self.finest = Level(grid.domain, [width] + [2 * width] * levels, key=levels_key)
        self.readout = Pointwise(width, outputs, key=readout_key)
        self.grid = grid

    def __call__(self, encoded: Sampled) -> Sampled:
        values = resample(encoded, self.grid).values
        return Sampled(self.readout(self.finest(values)), self.grid)


def _downsampled(values: Array) -> Array:
    """The mean of each two points on every axis. An axis of odd length repeats its last point."""
    padding = [(0, 0)] + [(0, size % 2) for size in values.shape[1:]]
    values = jnp.pad(values, padding, "edge")
    in_pairs = [len(values)]
    for size in values.shape[1:]:
        in_pairs += [size // 2, 2]
    return values.reshape(in_pairs).mean(axis=tuple(range(2, len(in_pairs), 2)))


def _upsampled(values: Array, shape: tuple[int, ...]) -> Array:
    """Each point repeated on every axis, and the result cut to `shape`."""
    for index in range(1, values.ndim):
        values = jnp.repeat(values, 2, index)
    return values[tuple(slice(size) for size in shape)]
