"""Periodic functions as Fourier series.

A series has an odd size on each axis, and holds the wavenumbers −K … K in order. Its phases
count from the box's lower corner.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float
from numpy.typing import NDArray

from banach import Grid
from banach.spaces import Axis, Domain

Series: TypeAlias = Complex[Array, "..."]


def analyse(values: Float[Array, "*shape"], grid: Grid) -> Series:
    """The series through samples on an evenly spaced periodic grid.

    An even number of cells cannot tell the highest wavenumber from its negative, so each gets half.
    """
    cells = [axis.cells(points) for axis, points in grid.axes]
    one_period = values[tuple(slice(count) for count in cells)]
    series = jnp.fft.fftn(one_period, norm="forward")
    for position, (axis, count) in enumerate(zip(grid.domain.axes, cells, strict=True)):
        wanted = _wavenumbers(count // 2 * 2 + 1)
        shares = np.where(2 * np.abs(wanted) == count, 0.5, 1.0)
        phases = np.exp(-2j * np.pi * axis.offset / count * wanted)
        series = jnp.take(series, wanted % count, axis=position, mode="clip")
        series = _times(series, shares * phases, position)
    return series


def truncated(series: Series, modes: int | Sequence[int]) -> Series:
    """The wavenumbers up to `modes`, which is one number or one for each axis."""
    kept = []
    for size, highest in zip(series.shape, np.broadcast_to(modes, series.ndim), strict=True):
        margin = max(size // 2 - int(highest), 0)
        kept.append(slice(margin, size - margin))
    return series[tuple(kept)]


def above(series: Series, modes: int | Sequence[int]) -> Series:
    """The part of the series that `truncated` leaves out, in the series' own shape."""
    indices = np.ogrid[tuple(slice(size) for size in series.shape)]
    outside = jnp.zeros((), bool)
    for index, highest in zip(indices, np.broadcast_to(modes, series.ndim), strict=True):
        outside |= np.abs(index - index.size // 2) > highest
    return jnp.where(outside, series, 0)


def gradient(series: Series, domain: Domain) -> list[Series]:
    """The series of the derivative along each axis."""
    return [
        _times(series, 2j * np.pi / axis.length * _wavenumbers(size), position)
        for position, (axis, size) in enumerate(zip(domain.axes, series.shape, strict=True))
    ]


def on_grid(series: Series, grid: Grid) -> Float[Array, "*shape"]:
    """The series' exact values on an evenly spaced periodic grid of any size."""
    for position, (axis, points) in enumerate(grid.axes):
        series = _synthesised(series, position, axis, points)
    return series.real


def _synthesised(series: Series, position: int, axis: Axis, points: int) -> Series:
    """Values in place of coefficients, along one axis."""
    cells, size = axis.cells(points), series.shape[position]
    if axis.offset:
        phases = np.exp(2j * np.pi * axis.offset / cells * _wavenumbers(size))
        series = _times(series, phases, position)
    lines = jnp.moveaxis(series, position, -1)
    # Wavenumbers that the grid cannot tell apart are added, not dropped.
    lines = jnp.pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, -size % cells)])
    folded = lines.reshape(*lines.shape[:-1], -1, cells).sum(axis=-2)
    values = jnp.fft.ifft(jnp.roll(folded, -(size // 2), axis=-1), norm="forward")
    if points > cells:
        values = jnp.concatenate([values, values[..., :1]], axis=-1)
    return jnp.moveaxis(values, -1, position)


def _wavenumbers(size: int) -> NDArray[Any]:
    return np.arange(size) - size // 2


def _times(series: Series, factors: NDArray[Any], position: int) -> Series:
    """The series, with one factor for each wavenumber of one axis."""
    shape = [1] * series.ndim
    shape[position] = -1
    return series * jnp.asarray(factors, series.dtype).reshape(shape)
