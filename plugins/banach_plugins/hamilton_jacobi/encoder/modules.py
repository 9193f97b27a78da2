"""Starts particles from sampled initial data, unless the samples or the particles are too few."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach import EncoderModule, Grid, RefusalError, Sampled, refuse_if
from banach_plugins.hamilton_jacobi import fourier
from banach_plugins.hamilton_jacobi.encoder.noise import without_noise
from banach_plugins.hamilton_jacobi.fourier import Series

#: Samples determine a function only if its series has died out at this many cells to a wave.
_CELLS_PER_WAVE = 2.5
#: Wavenumbers up to this one are trusted on any grid that can hold them.
_LOW_MODES = 3
#: In fewer samples, several narrow features can pass for noise, so less noise is allowed.
_SAMPLES_TO_TELL_NOISE = 128


def launch(series: Series, labels: Grid) -> Sampled:
    """Particles (y, ∇u₀(y), u₀(y)) at the points y of `labels`."""
    stacked = jnp.stack([*fourier.gradient(series, labels.domain), series])
    carried = jax.vmap(lambda each: fourier.on_grid(each, labels))(stacked)
    positions = jnp.asarray(labels.coordinates, carried.dtype)
    return Sampled(jnp.concatenate([positions, carried]), labels)


@final
class Launch(EncoderModule):
    """Maps u₀ to particles (y, ∇u₀(y), u₀(y)), by way of its Fourier series.

    A change in u₀ changes the solution by no more than its largest value, and may change it by
    that much everywhere. So each limit here is on a maximum, not on a mean.

    Attributes:
        labels: The grid of the starting points y.
        modes: The highest wavenumber that is kept.
        denoise: Whether white noise is removed.
        max_loss: The most detail that may be lost or in doubt, as a share of half the range.
        max_noise: The most noise that may be removed, as a share of the range.
    """

    labels: Grid = eqx.field(static=True)
    modes: int = eqx.field(static=True)
    denoise: bool = eqx.field(static=True)
    max_loss: float = eqx.field(static=True)
    max_noise: float = eqx.field(static=True)

    @eqx.filter_jit
    def __call__(self, function: Sampled) -> Sampled:
        values, grid = function.values[0], function.grid
        if not all(axis.periodic for axis in grid.domain.axes):
            raise RefusalError(
                "the compiled operator needs a box that is periodic on every axis",
                hint="use `predict`, with the decoder 'viscosity'",
            )
        if grid.stretched:
            raise RefusalError(
                "expected initial data on an evenly spaced grid, found a stretched one",
                hint="sample the initial data at equal steps",
            )
        # Without its mean, a large offset cannot drown the variation in rounding error.
        mean = jnp.sum(values * function.weights)
        series = fourier.analyse(values - mean, grid)
        amplitude = jax.lax.stop_gradient(jnp.ptp(values) / 2)
        rounding = jax.lax.stop_gradient(100 * float(np.finfo(values.dtype).eps) * jnp.abs(mean))
        noise = jnp.zeros_like(amplitude)
        if self.denoise:
            series, noise = without_noise(series, values, grid)

        cells = [axis.cells(points) for axis, points in grid.axes]
        unambiguous = [(count - 1) // 2 for count in cells]
        kept = fourier.truncated(series, [min(self.modes, highest) for highest in unambiguous])
        kept = refuse_if(
            kept,
            ~jnp.isfinite(mean),
            "the input is not finite",
            hint="remove or repair its NaN and infinite values",
        )
        max_noise = self.max_noise * min(1, grid.size / _SAMPLES_TO_TELL_NOISE) ** 2
        kept = refuse_if(
            kept,
            noise > 2 * max_noise * amplitude + rounding,
            f"more than {100 * max_noise:.2g}% of the input's range looks like noise",
            hint="if it is detail, sample the input more finely; if not, raise encoder.max_noise",
        )
        most_lost = self.max_loss * amplitude + rounding
        trusted = [max(int(count / _CELLS_PER_WAVE), _LOW_MODES) for count in cells]
        trusted = list(map(min, trusted, unambiguous))
        kept = refuse_if(
            kept,
            _exceeds(fourier.above(series, trusted), grid, most_lost),
            f"the input's grid of {grid} does not resolve it: detail as fine as that grid reaches "
            f"more than {100 * self.max_loss:g}% of its amplitude",
            hint="sample the input more finely, or raise encoder.max_loss to accept that error",
        )
        if self.modes < max(unambiguous):
            kept = refuse_if(
                kept,
                _exceeds(fourier.above(series, self.modes), grid, most_lost),
                f"detail above wavenumber {self.modes} reaches more than "
                f"{100 * self.max_loss:g}% of the input's amplitude",
                hint="raise encoder.points and encoder.modes to keep that detail, or "
                "encoder.max_loss to drop it",
            )
        particles = launch(kept, self.labels)
        return particles.with_values(particles.values.at[-1].add(mean))


def _exceeds(series: Series, grid: Grid, limit: Float[Array, ""]) -> Bool[Array, ""]:
    """Whether the series' magnitude exceeds `limit` at some point of `grid`."""
    series = jax.lax.stop_gradient(series)
    # The sum of the coefficients is an upper bound, and spares most inputs the transform.
    bound = jnp.sum(jnp.abs(series.real) + jnp.abs(series.imag))
    exceeds: Array = jax.lax.cond(
        bound <= limit,
        lambda: jnp.array(False),
        lambda: jnp.abs(fourier.on_grid(series, grid)).max() > limit,
    )
    return exceeds
