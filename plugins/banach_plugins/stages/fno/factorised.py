from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Grid, Pointwise, Sampled, rematerialised, resample
from banach.spaces import Domain
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.layers import Perceptron


@final
class FactorisedNetwork(ApproximatorModule):
    #: For each axis. Real parts, then imaginary.
    spectral: tuple[Float[Array, "modes width 2*width"], ...]
    mixers: tuple[Perceptron, ...]
    readout: Pointwise
    band: Band = eqx.field(static=True)

    def __init__(
        self, band: Band, width: int, outputs: int, layers: int, *, key: PRNGKeyArray
    ) -> None:
        keys = iter(jax.random.split(key, len(band.modes) + layers + 1))
        self.spectral = tuple(
            jax.random.normal(next(keys), (modes + 1, width, 2 * width)) / (2 * width) ** 0.5
            for modes in band.modes
        )
        self.mixers = tuple(
            Perceptron((width, 2 * width, width), key=next(keys)) for _ in range(layers)
        )
        self.readout = Pointwise(width, outputs, key=next(keys))
        self.band = band

    def __call__(self, encoded: Sampled) -> Sampled:
        grid = self.band.working_grid(encoded.grid)
        values = resample(encoded, grid).values
        for mixer in self.mixers:
            values = values + rematerialised(self._change, mixer, values, grid)
        return Sampled(self.readout(values), grid)

    def _change(self, mixer: Perceptron, values: Float[Array, "c *n"], grid: Grid) -> Array:
        terms = [self._along(index, values, grid) for index in range(len(grid.shape))]
        return mixer(sum(terms[1:], terms[0]))

    def _along(self, index: int, values: Float[Array, "c *n"], grid: Grid) -> Float[Array, "c *n"]:
        band, line = (
            self.band.along(index),
            Grid(Domain((grid.domain.axes[index],)), (grid.shape[index],)),
        )
        lines = jnp.moveaxis(values, index + 1, -1)
        spectrum = band.analyse(lines.reshape(-1, line.size), line).reshape(
            len(values), -1, band.size
        )
        products = (spectrum.T @ self.spectral[index]).reshape(band.size, -1, 2, 2, len(values))
        mixed = [
            products[:, :, 0, 0] - products[:, :, 1, 1],
            products[:, :, 0, 1] + products[:, :, 1, 0],
        ]
        spectrum = jnp.stack(mixed, 1).T.reshape(-1, 2, band.size)
        return jnp.moveaxis(band.synthesise(spectrum, line).reshape(lines.shape), -1, index + 1)
