from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Field, Grid, Pointwise, Sampled, rematerialised, resample
from banach.components import Site
from banach_plugins.stages.born.settings import Born
from banach_plugins.stages.born.waves import Waves


@final
class Green(eqx.Module):
    """Joins to the state some potentials φ and their gradients, where φ = G (f − ∇·q).

    The sources f and fluxes q are affine in the state. At first G is the inverse Laplacian.
    """

    terms: Pointwise
    #: From each flux and the source to the potential, and then from it to each output.
    multipliers: Float[Array, "2*parts*potentials *knots"]
    waves: Waves = eqx.field(static=True)

    def __init__(self, waves: Waves, width: int, potentials: int, *, key: PRNGKeyArray) -> None:
        numbers = np.array(np.meshgrid(*waves.knots, indexing="ij"))
        parts = np.concatenate([numbers, np.ones_like(numbers[:1])])
        parts = np.repeat(parts / np.maximum(np.linalg.norm(numbers, axis=0), 1), potentials, 0)
        self.terms = Pointwise(width, len(parts), key=key)
        self.multipliers = jnp.asarray(np.concatenate([parts, parts]), float)
        self.waves = waves

    def __call__(self, state: Float[Array, "c *n"], grid: Grid) -> Float[Array, "more *n"]:
        directions = (*range(len(grid.shape)), None)
        multipliers = jnp.split(self.waves.interpolate(self.multipliers), 2 * len(directions))
        terms = jnp.split(self.terms(state), len(directions))
        potentials = sum(
            multiplier * self.waves.analyse(term, grid, along)
            for multiplier, term, along in zip(multipliers, terms, directions, strict=False)
        )
        fields = [
            self.waves.synthesise(multiplier * potentials, grid, along)
            for multiplier, along in zip(multipliers[len(directions) :], directions, strict=True)
        ]
        return jnp.concatenate([state, *fields])


@final
class GatedLayer(eqx.Module):
    green: Green
    factors: Pointwise
    output: Pointwise

    def __init__(self, waves: Waves, width: int, potentials: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.green = Green(waves, width, potentials, key=keys[0])
        self.factors = Pointwise(width + len(self.green.terms.bias), 2 * width, key=keys[1])
        self.output = Pointwise(width, width, key=keys[2])

    def __call__(self, state: Float[Array, "c *n"], grid: Grid) -> Float[Array, "c *n"]:
        gate, value = jnp.split(self.factors(self.green(state, grid)), 2)
        return state + self.output(jnp.tanh(gate) * value)


@final
class BornNetwork(ApproximatorModule):
    layers: tuple[GatedLayer, ...]
    green: Green
    readout: Pointwise

    def __init__(self, settings: Born, site: Site[Field, Field], *, key: PRNGKeyArray) -> None:
        grid = Grid(site.input.domain, site.sampling.input.shape)
        waves = Waves.resolved_by(grid, settings.modes, zero_walls=settings.walls == "zero")
        sizes = waves, site.input.channels, settings.potentials
        green, readout, *keys = jax.random.split(key, settings.layers + 2)
        self.layers = tuple(GatedLayer(*sizes, key=key) for key in keys)
        self.green = Green(*sizes, key=green)
        joined = site.input.channels + len(self.green.terms.bias)
        self.readout = Pointwise(joined, site.output.channels, key=readout)

    def __call__(self, encoded: Sampled) -> Sampled:
        grid = self.green.waves.working_grid(encoded.grid)
        state = resample(encoded, grid).values
        for layer in self.layers:
            state = rematerialised(layer, state, grid)
        return Sampled(self.readout(self.green(state, grid)), grid)
