"""Tells white noise in an input from its detail, and removes only the noise."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach import Grid
from banach_plugins.hamilton_jacobi import fourier
from banach_plugins.hamilton_jacobi.fourier import Series
from banach_plugins.particles.differences import difference

#: White noise puts a coefficient this far above its geometric mean once in 10⁹ times.
_NOISE_MARGIN = 6
#: On a coarser grid the highest wavenumbers are as likely to be signal as noise.
_LEAST_CELLS = 32
#: The share of all coefficients that a noise floor covers, at least.
_LEAST_FLOOR = 0.55
#: How often Gaussian noise may be taken for a narrow feature, at most.
_FALSE_ALARMS = 1e-3
#: A change below this share of the input's amplitude does no harm, whatever it looks like.
_NEGLIGIBLE = 1e-4


def without_noise(
    series: Series, samples: Float[Array, "*shape"], grid: Grid
) -> tuple[Series, Float[Array, ""]]:
    """Drop the coefficients at the noise floor, provided that together they look like white noise.

    A narrow feature has a flat spectrum too. It differs from noise in space, where it is not
    spread out, and then nothing is dropped.

    Args:
        series: The series of an input on `grid`, with mean zero.
        samples: The input's values.
        grid: Where the input was sampled.

    Returns:
        The filtered series, and the largest change that filtering made to a sample.
    """
    samples = jax.lax.stop_gradient(samples)
    amplitude = jnp.ptp(samples) / 2
    nothing = jnp.zeros_like(amplitude)
    if series.shape[-1] < _LEAST_CELLS:
        return series, nothing
    floor = _noise_floor(jax.lax.stop_gradient(series), grid)

    def filtered() -> tuple[Series, Array]:
        at_floor = jnp.abs(series) < _NOISE_MARGIN * floor
        dropped = jnp.where(at_floor, series, 0)
        change = fourier.on_grid(jax.lax.stop_gradient(dropped), grid)
        largest = jnp.abs(change).max()
        # A floor is wide. The end of a falling spectrum is not.
        is_noise = at_floor.sum() >= int(_LEAST_FLOOR * series.size)
        is_noise &= _is_white(change) & _is_rough_everywhere(samples, jnp.std(change))
        is_noise |= largest <= _NEGLIGIBLE * amplitude
        return jnp.where(is_noise, series - dropped, series), jnp.where(is_noise, largest, 0)

    # Cutting at the level of rounding would gain nothing, and zero the derivatives of clean data.
    is_clean = floor <= 10 * float(np.finfo(floor.dtype).eps) * amplitude
    result: tuple[Series, Array] = jax.lax.cond(is_clean, lambda: (series, nothing), filtered)
    return result


def _noise_floor(series: Series, grid: Grid) -> Float[Array, ""]:
    """The typical size of the coefficients in the highest quarter of the last axis."""
    series = fourier.truncated(series, [(axis.cells(n) - 1) // 2 for axis, n in grid.axes])
    highest = series[..., : (series.shape[-1] + 1) // 8]
    # A geometric mean ignores the odd large coefficient as a median would, with no sorting.
    return jnp.exp(jnp.log(jnp.abs(highest)).mean())


def _is_white(values: Float[Array, "*shape"]) -> Bool[Array, ""]:
    """Whether no value stands out, and neighbouring values are unrelated."""
    deviation = math.sqrt(math.pi / 2) * jnp.abs(values).mean()
    scaled = values / deviation
    is_white = jnp.abs(scaled).max() <= math.sqrt(2 * math.log(values.size / _FALSE_ALARMS))
    # The few coefficients of the signal that lie below the floor add some correlation.
    most_correlation = 0.15 + 2.5 / math.sqrt(values.size)
    for axis in range(values.ndim):
        correlation = jnp.mean(scaled * jnp.roll(scaled, 1, axis)) / jnp.mean(scaled**2)
        is_white &= jnp.abs(correlation) <= most_correlation
    return is_white


def _is_rough_everywhere(
    samples: Float[Array, "*shape"], deviation: Float[Array, ""]
) -> Bool[Array, ""]:
    """Whether the samples are as rough all over as white noise of this deviation makes them.

    Clean data are smooth between their narrow features, which pulls a geometric mean far down.
    """
    # For unit noise, a fourth difference has variance 70, and log|x| has mean −0.635.
    expected = jnp.log(deviation) + math.log(70) / 2 - 0.635
    # About four standard errors of the mean, and some room for the signal below the floor.
    margin = 6 / math.sqrt(samples.size) + 0.3
    least = 0.1 * deviation  # rounded data have differences that are exactly zero
    is_rough = jnp.array(True)
    for axis in range(samples.ndim):
        roughness = jnp.maximum(jnp.abs(difference(samples, axis, 4)), least)
        is_rough &= jnp.log(roughness).mean() >= expected - margin
    return is_rough
