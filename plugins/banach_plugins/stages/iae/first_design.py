"""IAE-Net as Banach 0.2 built it. It stays unchanged, so that the models saved then open."""

from collections.abc import Sequence
from typing import NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Field, Grid, Pointwise, Sampled, rematerialised, resample
from banach_plugins.stages.fno.modules import FourierNetwork
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.integral.transforms import Expansion, KernelNetwork, Mixer, Reduction
from banach_plugins.stages.layers import (
    Perceptron,
    activated,
    axis_features,
    count_features,
    layer_norm,
)


class Quadrature(NamedTuple):
    """The points of one axis, as a kernel reads them, and their weights."""

    positions: Float[Array, "features points"]
    weights: Float[Array, " points"]


def in_space(grid: Grid) -> list[Quadrature]:
    """The quadrature on each axis of a grid, at the true positions of its points."""
    quadratures = []
    for index, axis in enumerate(grid.domain.axes):
        fractions = jnp.asarray(grid.fractions_along(index), float)
        weights = jnp.asarray(grid.weights_along(index), float)
        quadratures.append(Quadrature(jnp.stack(axis_features(axis, fractions)), weights))
    return quadratures


def in_frequency(band: Band) -> list[Quadrature]:
    """The quadrature on each axis of a band. The band is fixed, so it is the same on every grid."""
    return [Quadrature(jnp.linspace(-1, 1, size)[None], jnp.ones(size)) for size in band.shape]


@final
class Autoencoder(eqx.Module):
    """Reduces each axis to its latent nodes, mixes the nodes, and expands each axis again.

    Args:
        width: The number of channels.
        features: For each axis, the number of features that give a position on it.
        nodes: The number of latent nodes on each axis.
        key: Draws the initial weights.
    """

    reductions: tuple[Reduction, ...]
    latent: Perceptron
    expansions: tuple[Expansion, ...]
    #: They mix the channels: one after the reductions, and one after the expansions.
    mixers: tuple[Mixer, Mixer]

    def __init__(
        self, width: int, features: Sequence[int], nodes: int, *, key: PRNGKeyArray
    ) -> None:
        dimension = len(features)
        keys = iter(jax.random.split(key, 2 * dimension + 3))
        all_nodes = nodes**dimension
        hidden = 2 * all_nodes if dimension == 1 else all_nodes
        self.reductions = tuple(
            Reduction(KernelNetwork(width, count, nodes, key=next(keys))) for count in features
        )
        self.latent = Perceptron((all_nodes, hidden, all_nodes, all_nodes), key=next(keys))
        self.expansions = tuple(
            Expansion(KernelNetwork(width, count, nodes, key=next(keys))) for count in features
        )
        self.mixers = (Mixer(width, key=next(keys)), Mixer(width, key=next(keys)))

    def __call__(
        self, values: Float[Array, "width *shape"], axes: Sequence[Quadrature]
    ) -> Float[Array, "width *shape"]:
        width = len(values)
        state = values
        # A reduction takes the last axis and puts its nodes first, so the axes keep their order.
        for reduce, axis in zip(self.reductions[::-1], axes[::-1], strict=True):
            lines = state.reshape(width, -1, len(axis.weights))
            state = reduce(lines, axis.positions, axis.weights)
        state = self.mixers[0](state.reshape(width, -1))
        state = self.latent(state.T).T  # across the nodes, for each channel
        for expand, axis in zip(self.expansions, axes, strict=True):
            state = expand(state.reshape(width, expand.nodes, -1), axis.positions)
        return self.mixers[1](state.reshape(values.shape))


@final
class IaeBlock(eqx.Module):
    """Merges three paths: an affine map, an autoencoder in space, and one in frequency.

    Args:
        space: The field that it reads and gives.
        nodes: The number of latent nodes on each axis.
        key: Draws the initial weights.
    """

    pointwise: Pointwise
    spatial: Autoencoder
    #: Its channels are the real and imaginary parts of the block's.
    fourier: Autoencoder
    merge: Pointwise
    refine: Perceptron

    def __init__(self, space: Field, nodes: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 5)
        width, dimension = space.channels, space.domain.dimension
        features = [count_features(space.domain, axes=[index]) for index in range(dimension)]
        self.pointwise = Pointwise(width, width, key=keys[0])
        self.spatial = Autoencoder(width, features, nodes, key=keys[1])
        self.fourier = Autoencoder(2 * width, [1] * dimension, nodes, key=keys[2])
        self.merge = Pointwise(3 * width, width, key=keys[3])
        self.refine = Perceptron((3 * width, 2 * width, width), key=keys[4])

    @eqx.filter_jit  # so that all the blocks are traced as one
    def __call__(
        self, values: Float[Array, "width *shape"], grid: Grid, band: Band
    ) -> Float[Array, "width *shape"]:
        spectrum = band.analyse(values, grid)
        changed = self.fourier(spectrum.reshape(-1, *band.shape), in_frequency(band))
        # Coefficients of size one could add up to twice the band's size.
        waves = band.synthesise(changed.reshape(spectrum.shape) / (2 * band.size), grid)
        paths = [self.pointwise(values), self.spatial(values, in_space(grid)), waves]
        joined = layer_norm(jnp.concatenate(paths))
        return layer_norm(self.merge(joined) + self.refine(joined))


@final
class FirstIaeNetwork(ApproximatorModule):
    """Blocks joined by skip connections, then two Fourier layers.

    Args:
        space: The input field. Its number of channels is the width.
        outputs: The number of output channels.
        band: The frequencies of the blocks' Fourier paths, and of the last layers.
        nodes: The number of latent nodes on each axis.
        blocks: The number of blocks.
        skips: With `dense`, a block reads an affine map of all earlier results. Otherwise it reads
            the last result, which with `residual` also bypasses it.
        key: Draws the initial weights.
    """

    blocks: tuple[IaeBlock, ...]
    #: With `dense`, one for each block and one for the output. With `residual`, the bypasses.
    links: tuple[Pointwise, ...]
    smoothing: FourierNetwork
    band: Band = eqx.field(static=True)
    skips: str = eqx.field(static=True)

    def __init__(
        self,
        space: Field,
        outputs: int,
        band: Band,
        *,
        nodes: int,
        blocks: int,
        skips: str,
        key: PRNGKeyArray,
    ) -> None:
        width = space.channels
        blocks_key, smoothing_key, *link_keys = jax.random.split(key, blocks + 3)
        self.blocks = tuple(
            IaeBlock(space, nodes, key=k) for k in jax.random.split(blocks_key, blocks)
        )
        if skips == "dense":
            link_inputs = [results * width for results in range(1, blocks + 2)]
        elif skips == "residual":
            link_inputs = [width] * blocks
        else:
            link_inputs = []
        self.links = tuple(
            Pointwise(inputs, width, key=link_keys[index])
            for index, inputs in enumerate(link_inputs)
        )
        self.smoothing = FourierNetwork(band, (width, width, outputs), key=smoothing_key)
        self.band = band
        self.skips = skips

    def __call__(self, encoded: Sampled) -> Sampled:
        grid = self.smoothing.working_grid(encoded.grid)
        results = [resample(encoded, grid).values]
        for index, block in enumerate(self.blocks):
            values = rematerialised(block, self._next_input(results), grid, self.band)
            if self.skips == "residual":
                values = values + self.links[index](results[-1])
            results.append(activated(values))
        return self.smoothing(Sampled(self._next_input(results), grid))

    def _next_input(self, results: list[Array]) -> Array:
        if self.skips == "dense":
            return self.links[len(results) - 1](jnp.concatenate(results))
        return results[-1]
