from collections.abc import Sequence
from typing import NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Field, Grid, Pointwise, Sampled, rematerialised, resample
from banach.geometry import axis_fractions, axis_weights
from banach_plugins.stages.fno.modules import FourierNetwork
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.iae.settings import Skips
from banach_plugins.stages.integral.transforms import Expansion, Kernel, Mixer, Reduction
from banach_plugins.stages.layers import Perceptron, activated, axis_features, standardised


class Quadrature(NamedTuple):
    """One axis, as a kernel sees it."""

    positions: Float[Array, "features points"]
    weights: Float[Array, " points"]


def in_space(grid: Grid) -> list[Quadrature]:
    return [
        Quadrature(
            jnp.stack(axis_features(axis, jnp.asarray(axis_fractions(axis, points), float))),
            jnp.asarray(axis_weights(axis, points), float),
        )
        for axis, points in grid.axes
    ]


def in_frequency(band: Band) -> list[Quadrature]:
    """The band is fixed, so a frequency's position and weight are the same on every grid."""
    return [Quadrature(jnp.linspace(-1, 1, n)[None], jnp.ones(n)) for n in band.shape]


@final
class Autoencoder(eqx.Module):
    """Reduces each axis to its latent nodes, mixes the nodes, and expands each axis again."""

    reductions: tuple[Reduction, ...]
    latent: Perceptron
    expansions: tuple[Expansion, ...]
    mixers: tuple[Mixer, Mixer]

    def __init__(
        self, width: int, features: Sequence[int], nodes: int, *, key: PRNGKeyArray
    ) -> None:
        keys, size = iter(jax.random.split(key, 2 * len(features) + 3)), nodes ** len(features)
        self.reductions = tuple(
            Reduction(Kernel(width, f, nodes, key=next(keys))) for f in features
        )
        self.latent = Perceptron(
            (size, 2 * size if len(features) == 1 else size, size, size), key=next(keys)
        )
        self.expansions = tuple(
            Expansion(Kernel(width, f, nodes, key=next(keys))) for f in features
        )
        self.mixers = Mixer(width, key=next(keys)), Mixer(width, key=next(keys))

    def __call__(
        self, values: Float[Array, "c *n"], axes: Sequence[Quadrature]
    ) -> Float[Array, "c *n"]:
        shape = values.shape
        for reduce, axis in zip(self.reductions[::-1], axes[::-1], strict=True):
            values = reduce(values.reshape(shape[0], -1, len(axis.weights)), *axis)
        values = self.latent(self.mixers[0](values.reshape(shape[0], -1)).T).T
        for expand, axis in zip(self.expansions, axes, strict=True):
            values = expand(values.reshape(shape[0], len(expand.summary), -1), axis.positions)
        return self.mixers[1](values.reshape(shape))


@final
class Block(eqx.Module):
    pointwise: Pointwise
    spatial: Autoencoder
    fourier: Autoencoder
    merge: Pointwise
    refine: Perceptron

    def __init__(self, space: Field, nodes: int, *, key: PRNGKeyArray) -> None:
        keys, width, axes = jax.random.split(key, 5), space.channels, space.domain.axes
        self.pointwise = Pointwise(width, width, key=keys[0])
        self.spatial = Autoencoder(width, [1 + axis.periodic for axis in axes], nodes, key=keys[1])
        self.fourier = Autoencoder(2 * width, [1] * len(axes), nodes, key=keys[2])
        self.merge = Pointwise(3 * width, width, key=keys[3])
        self.refine = Perceptron((3 * width, 2 * width, width), key=keys[4])

    @eqx.filter_jit  # so that all the blocks are traced as one
    def __call__(
        self, values: Float[Array, "c *n"], grid: Grid, band: Band
    ) -> Float[Array, "c *n"]:
        spectrum = band.analyse(values, grid)
        changed = self.fourier(spectrum.reshape(-1, *band.shape), in_frequency(band))
        # Coefficients of size one could add up to twice the band's size.
        waves = band.synthesise(changed.reshape(spectrum.shape) / (2 * band.size), grid)
        paths = [self.pointwise(values), self.spatial(values, in_space(grid)), waves]
        joined = standardised(jnp.concatenate(paths))
        return standardised(self.merge(joined) + self.refine(joined))


@final
class IaeNetwork(ApproximatorModule):
    blocks: tuple[Block, ...]
    #: With dense skips, one for each block and one for the output. Else one bypass for each block.
    links: tuple[Pointwise, ...]
    smoothing: FourierNetwork
    band: Band = eqx.field(static=True)
    skips: Skips = eqx.field(static=True)

    def __init__(
        self,
        space: Field,
        outputs: int,
        band: Band,
        nodes: int,
        blocks: int,
        skips: Skips,
        *,
        key: PRNGKeyArray,
    ) -> None:
        width = space.channels
        block_key, smoothing_key, *keys = jax.random.split(key, blocks + 3)
        self.blocks = tuple(Block(space, nodes, key=k) for k in jax.random.split(block_key, blocks))
        reads = {"dense": range(1, blocks + 2), "residual": [1] * blocks, "none": []}[skips]
        self.links = tuple(
            Pointwise(n * width, width, key=k) for n, k in zip(reads, keys, strict=False)
        )
        self.smoothing = FourierNetwork(band, (width, width, outputs), key=smoothing_key)
        self.band, self.skips = band, skips

    def __call__(self, encoded: Sampled) -> Sampled:
        grid = self.band.working_grid(encoded.grid)
        outputs = [resample(encoded, grid).values]
        for index, block in enumerate(self.blocks):
            merged = rematerialised(block, self._read(outputs), grid, self.band)
            bypass = self.links[index](outputs[-1]) if self.skips == "residual" else 0
            outputs.append(activated(merged + bypass))
        return self.smoothing(Sampled(self._read(outputs), grid))

    def _read(self, outputs: list[Array]) -> Array:
        dense = self.skips == "dense"
        return self.links[len(outputs) - 1](jnp.concatenate(outputs)) if dense else outputs[-1]
