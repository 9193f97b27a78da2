"""The layers of the learned Born series."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Grid, Pointwise, Sampled, rematerialised, resample
from banach_plugins.stages.born.waves import Waves
from banach_plugins.stages.grids import at_least


@final
class Green(eqx.Module):
    """Appends to the state the gradients ∇φ and the potentials φ = G (f − ∇·q).

    The sources f and the fluxes q are affine in the state. G starts as the inverse Laplacian.

    Args:
        waves: The eigenfunctions in which G is diagonal.
        width: The number of channels in the state.
        potentials: The number of potentials.
        key: Draws the initial weights.
    """

    #: Makes the fluxes along each axis, and then the sources.
    terms: Pointwise
    #: The first half takes each term to the potentials. The second takes those to each output.
    multipliers: Float[Array, "multipliers *knots"]
    waves: Waves = eqx.field(static=True)

    def __init__(self, waves: Waves, width: int, potentials: int, *, key: PRNGKeyArray) -> None:
        wavenumbers = np.array(np.meshgrid(*waves.knots, indexing="ij"))
        # A derivative multiplies by its wavenumber. Each half has one factor 1/|k| of 1/|k|².
        factors = np.concatenate([wavenumbers, np.ones_like(wavenumbers[:1])])
        factors = factors / np.maximum(np.linalg.norm(wavenumbers, axis=0), 1)
        half = np.repeat(factors, potentials, axis=0)
        self.terms = Pointwise(width, len(half), key=key)
        self.multipliers = jnp.asarray(np.concatenate([half, half]), float)
        self.waves = waves

    @property
    def added_channels(self) -> int:
        """The number of channels that a call appends."""
        return len(self.terms.bias)

    def __call__(
        self, state: Float[Array, "width *shape"], grid: Grid
    ) -> Float[Array, "wider *shape"]:
        # The axis of each derivative. None stands for the sources, and for the potentials.
        derivatives = (*range(len(grid.shape)), None)
        count = len(derivatives)
        multipliers = jnp.split(self.waves.interpolate(self.multipliers), 2 * count)
        terms = jnp.split(self.terms(state), count)
        potentials = sum(
            multiplier * self.waves.analyse(term, grid, along)
            for multiplier, term, along in zip(multipliers[:count], terms, derivatives, strict=True)
        )
        fields = [
            self.waves.synthesise(multiplier * potentials, grid, along)
            for multiplier, along in zip(multipliers[count:], derivatives, strict=True)
        ]
        return jnp.concatenate([state, *fields])


@final
class GatedLayer(eqx.Module):
    """h + W (tanh(A z) ⊙ B z), where z = (h, ∇φ, φ). The arguments are those of `Green`."""

    green: Green
    #: A and B, stacked.
    factors: Pointwise
    output: Pointwise

    def __init__(self, waves: Waves, width: int, potentials: int, *, key: PRNGKeyArray) -> None:
        green_key, factors_key, output_key = jax.random.split(key, 3)
        self.green = Green(waves, width, potentials, key=green_key)
        self.factors = Pointwise(width + self.green.added_channels, 2 * width, key=factors_key)
        self.output = Pointwise(width, width, key=output_key)

    def __call__(
        self, state: Float[Array, "width *shape"], grid: Grid
    ) -> Float[Array, "width *shape"]:
        gate, value = jnp.split(self.factors(self.green(state, grid)), 2)
        return state + self.output(jnp.tanh(gate) * value)


@final
class BornNetwork(ApproximatorModule):
    """Gated layers, then one more Green's function and an affine readout.

    Args:
        waves: The eigenfunctions in which the Green's functions are diagonal.
        width: The number of input channels, which each layer keeps.
        outputs: The number of output channels.
        potentials: The number of potentials in each layer.
        layers: The number of gated layers.
        key: Draws the initial weights.
    """

    layers: tuple[GatedLayer, ...]
    green: Green
    readout: Pointwise

    def __init__(
        self,
        waves: Waves,
        *,
        width: int,
        outputs: int,
        potentials: int,
        layers: int,
        key: PRNGKeyArray,
    ) -> None:
        green_key, readout_key, *layer_keys = jax.random.split(key, layers + 2)
        self.layers = tuple(GatedLayer(waves, width, potentials, key=k) for k in layer_keys)
        self.green = Green(waves, width, potentials, key=green_key)
        self.readout = Pointwise(width + self.green.added_channels, outputs, key=readout_key)

    def __call__(self, encoded: Sampled) -> Sampled:
        grid = at_least(encoded.grid, self.green.waves.coarsest)
        state = resample(encoded, grid).values
        for layer in self.layers:
            state = rematerialised(layer, state, grid)
        return Sampled(self.readout(self.green(state, grid)), grid)
