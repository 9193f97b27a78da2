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

    Beyond its ends a periodic axis wraps round, and any other is zero.
    """

    mix: Pointwise
    domain: Domain = eqx.field(static=True)
    dilation: int = eqx.field(static=True)

    def __init__(
        self, domain: Domain, inputs: int, outputs: int, dilation: int = 1, *, key: PRNGKeyArray
    ) -> None:
        self.mix = Pointwise(3**domain.dimension * inputs, outputs, key=key)
        self.domain, self.dilation = domain, dilation

    def __call__(self, values: Float[Array, "inputs *n"]) -> Float[Array, "outputs *n"]:
        return rematerialised(lambda: self.mix(self._shifted_copies(values)))

    def _shifted_copies(self, values: Float[Array, "inputs *n"]) -> Float[Array, "copies *n"]:
        for index, axis in enumerate(self.domain.axes, 1):
            size, reach = values.shape[index], self.dilation
            widths = [(reach, reach) if i == index else (0, 0) for i in range(values.ndim)]
            padded = jnp.pad(values, widths, "wrap" if axis.periodic else "constant")
            starts = 0, reach, 2 * reach
            values = jnp.concatenate(
                [jax.lax.slice_in_dim(padded, s, s + size, axis=index) for s in starts]
            )
        return values


@final
class ResidualBlock(eqx.Module):
    first: Convolution
    second: Convolution

    def __init__(self, domain: Domain, width: int, dilation: int = 1, *, key: PRNGKeyArray) -> None:
        self.first, self.second = (
            Convolution(domain, width, width, dilation, key=each) for each in jax.random.split(key)
        )

    def __call__(self, values: Float[Array, "c *n"]) -> Float[Array, "c *n"]:
        return values + self.second(activated(self.first(values)))


@final
class ResidualNetwork(ApproximatorModule):
    blocks: tuple[ResidualBlock, ...]
    readout: Pointwise
    grid: Grid = eqx.field(static=True)

    def __init__(
        self, grid: Grid, width: int, outputs: int, blocks: int, *, key: PRNGKeyArray
    ) -> None:
        last, *keys = jax.random.split(key, blocks + 1)
        cycle = max(min(grid.shape) // 4, 1).bit_length()
        self.blocks = tuple(
            ResidualBlock(grid.domain, width, 2 ** (index % cycle), key=key)
            for index, key in enumerate(keys)
        )
        self.readout, self.grid = Pointwise(width, outputs, key=last), grid

    def __call__(self, encoded: Sampled) -> Sampled:
        values = resample(encoded, self.grid).values
        for block in self.blocks:
            values = block(values)
        return Sampled(self.readout(values), self.grid)


@final
class Level(eqx.Module):
    """One grid of a U-Net, with all the coarser ones inside it."""

    before: ResidualBlock
    #: The way down, the next level, the way up, and the block that blends it in.
    coarser: "tuple[Pointwise, Level, Pointwise, ResidualBlock] | None"

    def __init__(self, domain: Domain, widths: list[int], *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 5)
        self.before = ResidualBlock(domain, widths[0], key=keys[0])
        self.coarser = None
        if len(widths) > 1:
            self.coarser = (
                Pointwise(widths[0], widths[1], key=keys[1]),
                Level(domain, widths[1:], key=keys[2]),
                Pointwise(widths[1], widths[0], key=keys[3]),
                ResidualBlock(domain, widths[0], key=keys[4]),
            )

    def __call__(self, values: Float[Array, "c *n"]) -> Float[Array, "c *n"]:
        values = self.before(values)
        if self.coarser is None:
            return values
        down, level, up, after = self.coarser
        return after(values + _doubled(up(level(down(_halved(values)))), values.shape))


@final
class UNetwork(ApproximatorModule):
    finest: Level
    readout: Pointwise
    grid: Grid = eqx.field(static=True)

    def __init__(
        self, grid: Grid, width: int, outputs: int, levels: int, *, key: PRNGKeyArray
    ) -> None:
        first, last = jax.random.split(key)
        self.finest = Level(grid.domain, [width, *[2 * width] * levels], key=first)
        self.readout, self.grid = Pointwise(width, outputs, key=last), grid

    def __call__(self, encoded: Sampled) -> Sampled:
        return Sampled(self.readout(self.finest(resample(encoded, self.grid).values)), self.grid)


def _halved(values: Array) -> Array:
    values = jnp.pad(values, [(0, 0), *((0, size % 2) for size in values.shape[1:])], "edge")
    paired = [n for size in values.shape[1:] for n in (size // 2, 2)]
    return values.reshape(len(values), *paired).mean(range(2, 2 * values.ndim, 2))


def _doubled(values: Array, shape: tuple[int, ...]) -> Array:
    for index in range(1, values.ndim):
        values = jnp.repeat(values, 2, index)
    return values[*(slice(size) for size in shape)]
