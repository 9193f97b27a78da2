from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from banach import EncoderModule, Grid, Sampled, refuse_if
from banach_plugins.hamilton_jacobi import fourier


def launch(series: fourier.Series, labels: Grid) -> Sampled:
    """Particles (y, ∇u₀(y), u₀(y)) at the points y of `labels`."""
    stacked = jnp.stack([*fourier.gradient(series, labels.domain), series])
    carried = jax.vmap(lambda each: fourier.on_grid(each, labels))(stacked)
    return Sampled(jnp.concatenate([labels.coordinates, carried], dtype=carried.dtype), labels)


@final
class Launch(EncoderModule):
    labels: Grid = eqx.field(static=True)
    modes: int = eqx.field(static=True)
    denoise: bool = eqx.field(static=True)
    max_loss: float = eqx.field(static=True)
    max_noise: float = eqx.field(static=True)

    @eqx.filter_jit
    def __call__(self, function: Sampled) -> Sampled:
        values = function.values[0]
        # Without its mean, a large offset cannot drown the variation in rounding error.
        mean = jnp.sum(values * function.weights)
        signal = fourier.analyse(values - mean, function.grid)
        if self.denoise:
            signal = fourier.without_noise(signal, fourier.noise_threshold(signal))
        series = fourier.truncated(signal, self.modes)

        variance = jnp.sum((values - mean) ** 2 * function.weights)
        rounding = (100 * np.finfo(values.dtype).eps * mean) ** 2
        series = refuse_if(
            series,
            ~jnp.isfinite(variance),
            "the input is not finite",
            hint="remove or repair its NaN and infinite values",
        )
        series = refuse_if(
            series,
            variance - fourier.power(signal) > self.max_noise**2 * variance + rounding,
            f"more than {100 * self.max_noise:g}% of the input looks like noise",
            hint="if it is detail, sample the input more finely; if not, raise encoder.max_noise",
        )
        series = refuse_if(
            series,
            fourier.power(signal) - fourier.power(series) > self.max_loss**2 * variance + rounding,
            f"more than {100 * self.max_loss:g}% of the input lies above wavenumber {self.modes}",
            hint="raise encoder.points and encoder.modes to keep that detail, or "
            "encoder.max_loss to drop it",
        )
        particles = launch(series, self.labels)
        return particles.with_values(particles.values.at[-1].add(mean))
