"""The factorised Fourier neural operator, which transforms one axis at a time."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from banach import ApproximatorModule, Grid, Pointwise, Sampled, rematerialised, resample
from banach.spaces import Domain
from banach_plugins.stages.fno.transform import Band
from banach_plugins.stages.grids import at_least
from banach_plugins.stages.layers import Perceptron


@final
class FactorisedNetwork(ApproximatorModule):
    """Layers of h + MLP(Σ F⁻¹ R F h), summed over the axes, then an affine readout.

    Args:
        band: The frequencies that are kept on each axis.
        width: The number of input channels, which each layer keeps.
        outputs: The number of output channels.
        layers: The number of layers. They all share the R.
        key: Draws the initial weights.
    """

    #: For each axis, R's real parts and then its imaginary ones.
    spectral: tuple[Float[Array, "_frequencies width twice_width"], ...]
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
        grid = at_least(encoded.grid, self.band.coarsest)
        values = resample(encoded, grid).values
        for mixer in self.mixers:
            values = values + rematerialised(self._residual, mixer, values, grid)
        return Sampled(self.readout(values), grid)

    def convolved_along(
        self, index: int, values: Float[Array, "width *shape"], grid: Grid
    ) -> Float[Array, "width *shape"]:
        """F⁻¹ R F h along one axis."""
        width, band = len(values), self.band.along(index)
        line = Grid(Domain((grid.domain.axes[index],)), (grid.shape[index],))
        lines = jnp.moveaxis(values, index + 1, -1)
        spectrum = band.analyse(lines.reshape(-1, line.size), line).reshape(width, -1, band.size)
        # The axes are (frequency, line, part of the spectrum, part of R, channel).
        products = (spectrum.T @ self.spectral[index]).reshape(band.size, -1, 2, 2, width)
        real = products[:, :, 0, 0] - products[:, :, 1, 1]
        imaginary = products[:, :, 0, 1] + products[:, :, 1, 0]
        mixed = jnp.stack([real, imaginary], 1).T.reshape(-1, 2, band.size)
        return jnp.moveaxis(band.synthesise(mixed, line).reshape(lines.shape), -1, index + 1)

    def _residual(
        self, mixer: Perceptron, values: Float[Array, "width *shape"], grid: Grid
    ) -> Float[Array, "width *shape"]:
        total = self.convolved_along(0, values, grid)
        for index in range(1, len(grid.shape)):
            total = total + self.convolved_along(index, values, grid)
        return mixer(total)
