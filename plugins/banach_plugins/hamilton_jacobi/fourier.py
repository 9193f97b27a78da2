"""Periodic functions as Fourier series.

A series has an odd size on each axis, and holds the wavenumbers −K … K in order. Its phases
count from the box's lower corner.
"""

from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float
from numpy.typing import NDArray

from banach import Grid
from banach.spaces import Axis, Domain

Series: TypeAlias = Complex[Array, "*modes"]

#: White noise puts a coefficient this far above its geometric mean once in 10⁹ times.
_NOISE_MARGIN = 6
#: On a coarser grid the highest wavenumbers are as likely to be signal as noise.
_LEAST_CELLS_TO_DENOISE = 32


def wavenumbers(size: int) -> NDArray[Any]:
    return np.arange(size) - size // 2


def analyse(values: Float[Array, "*shape"], grid: Grid) -> Series:
    """The series through samples on any periodic grid, less the ambiguous Nyquist wavenumber."""
    cells = [axis.cells(points) for axis, points in grid.axes]
    series = jnp.fft.fftshift(jnp.fft.fftn(values[*map(slice, cells)], norm="forward"))
    series = series[*(slice(1 - count % 2, None) for count in cells)]
    for position, (axis, count) in enumerate(zip(grid.domain.axes, cells, strict=True)):
        series = _shifted(series, position, -axis.offset / count)
    return series


def truncated(series: Series, modes: int) -> Series:
    """The wavenumbers up to `modes` on each axis."""
    margins = [max(size // 2 - modes, 0) for size in series.shape]
    return series[
        *(slice(cut, size - cut) for cut, size in zip(margins, series.shape, strict=True))
    ]


def noise_threshold(series: Series) -> Float[Array, ""]:
    """The size below which a coefficient is white noise, judged by the highest wavenumbers."""
    series, size = jax.lax.stop_gradient(series), series.shape[-1]
    if size + 1 < _LEAST_CELLS_TO_DENOISE:
        return jnp.zeros((), series.real.dtype)
    # A geometric mean ignores the odd large coefficient as a median would, with no sorting.
    floor = jnp.exp(jnp.log(jnp.abs(series[..., : (size + 1) // 8])).mean())
    # Cutting at the level of rounding would gain nothing, and zero the derivatives of clean data.
    rounding = 10 * np.finfo(floor.dtype).eps * jnp.sqrt(power(series))
    return jnp.where(floor > rounding, _NOISE_MARGIN * floor, 0)


def without_noise(series: Series, threshold: Float[Array, ""]) -> Series:
    mean = tuple(size // 2 for size in series.shape)
    return jnp.where(jnp.abs(series) < threshold, 0, series).at[mean].set(series[mean])


def power(series: Series) -> Float[Array, ""]:
    """The function's mean square."""
    return jnp.sum(series.real**2 + series.imag**2)


def gradient(series: Series, domain: Domain) -> list[Series]:
    return [
        series * _along(2j * np.pi / axis.length * wavenumbers(size), position, series)
        for position, (axis, size) in enumerate(zip(domain.axes, series.shape, strict=True))
    ]


def on_grid(series: Series, grid: Grid) -> Float[Array, "*shape"]:
    """The series' exact values on a periodic grid of any size."""
    for position, (axis, points) in enumerate(grid.axes):
        series = _synthesised(series, position, axis, points)
    return series.real


def at_point(series: Series, domain: Domain, point: Float[Array, " dim"]) -> Float[Array, ""]:
    for axis, position in zip(domain.axes, point, strict=True):
        angle = 2 * np.pi * (position - axis.lower) / axis.length
        series = jnp.tensordot(jnp.exp(1j * angle * wavenumbers(len(series))), series, 1)
    return series.real


def _synthesised(series: Series, position: int, axis: Axis, points: int) -> Series:
    cells, size = axis.cells(points), series.shape[position]
    lines = jnp.moveaxis(_shifted(series, position, axis.offset / cells), position, -1)
    # Wavenumbers that the grid cannot tell apart are added, not dropped.
    lines = jnp.pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, -size % cells)])
    folded = lines.reshape(*lines.shape[:-1], -1, cells).sum(axis=-2)
    values = jnp.fft.ifft(jnp.roll(folded, -(size // 2), axis=-1), norm="forward")
    if points > cells:
        values = jnp.concatenate([values, values[..., :1]], axis=-1)
    return jnp.moveaxis(values, -1, position)


def _shifted(series: Series, position: int, fraction: float) -> Series:
    """The series of the function read `fraction` of a period further along one axis."""
    if fraction == 0:
        return series
    phases = np.exp(2j * np.pi * fraction * wavenumbers(series.shape[position]))
    return series * _along(phases, position, series)


def _along(factors: NDArray[Any], position: int, series: Series) -> Array:
    return jnp.asarray(factors, series.dtype).reshape(-1, *[1] * (series.ndim - 1 - position))
