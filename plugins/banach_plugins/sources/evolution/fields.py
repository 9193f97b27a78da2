"""Random periodic fields on a solver's grid, and their values on other grids."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import scipy.signal

from banach import Grid
from banach.geometry import Floats

#: The standard deviation of a spot, as a share of an axis.
_SPOT_WIDTH = 0.07


def gaussian_field(
    rng: np.random.Generator,
    amplitude: Callable[[Floats], Floats],
    *,
    modes: int,
    points: int,
    dimension: int,
) -> Floats:
    """Re Σ amplitude(|k|) (a_k + i b_k) exp(2πi k·x) over k ≠ 0, with standard normal a and b.

    Args:
        rng: What is drawn from it does not depend on `points`.
        amplitude: Takes the lengths of the whole-number vectors k.
        modes: The highest mode that is drawn on each axis.
        points: The grid's points on each axis. Modes that they cannot hold are dropped.
        dimension: The number of axes.

    Returns:
        The values at x = i / points, of shape (points,) * dimension.
    """
    numbers = np.arange(-modes, modes + 1)
    vectors = np.stack(np.meshgrid(*[numbers] * dimension, indexing="ij"))
    lengths = np.linalg.norm(vectors, axis=0)
    real, imaginary = rng.standard_normal((2, *lengths.shape))
    kept = (lengths > 0) & (2 * np.abs(vectors).max(axis=0) < points)
    spectrum = np.zeros((points,) * dimension, complex)
    spectrum[tuple(vectors[:, kept])] = amplitude(lengths[kept]) * (real + 1j * imaginary)[kept]
    return np.fft.ifftn(spectrum, norm="forward").real


def smooth_field(rng: np.random.Generator, *, modes: int, points: int, dimension: int) -> Floats:
    """A `gaussian_field` of waves with up to `modes` periods, whose root mean square is one."""

    def amplitude(lengths: Floats) -> Floats:
        return np.where(lengths <= modes, 1.0, 0.0)

    field = gaussian_field(rng, amplitude, modes=modes, points=points, dimension=dimension)
    return np.asarray(field / field.std())


def spots(rng: np.random.Generator, *, count: int, points: int, dimension: int) -> Floats:
    """Smooth bumps of height one at random places, joined so that no value is above one."""
    positions = np.stack(np.meshgrid(*[np.arange(points) / points] * dimension, indexing="ij"), -1)
    outside = np.ones((points,) * dimension)
    for centre in rng.random((count, dimension)):
        distances = np.sin(np.pi * (positions - centre)) / np.pi  # periodic and smooth
        outside *= 1 - np.exp(-np.sum(distances**2, axis=-1) / (2 * _SPOT_WIDTH**2))
    return 1 - outside


def on_grid(state: Floats, grid: Grid) -> Floats:
    """The values on `grid` of the Fourier series through a state of shape (channel, *shape)."""
    for axis in range(1, state.ndim):
        matrix = _interpolation_matrix(state.shape[axis], tuple(grid.fractions_along(axis - 1)))
        state = np.moveaxis(np.tensordot(matrix, state, (1, axis)), 0, axis)
    return state


def refined(state: Floats) -> Floats:
    """A state of shape (channel, *shape), on twice as many points along each axis."""
    for axis in range(1, state.ndim):
        state = scipy.signal.resample(state, 2 * state.shape[axis], axis=axis)
    return state


@lru_cache(maxsize=8)
def _interpolation_matrix(points: int, fractions: tuple[float, ...]) -> Floats:
    """Takes values at i / points to values at `fractions` of the period."""
    waves = np.exp(2j * np.pi * np.outer(fractions, np.fft.fftfreq(points, 1 / points)))
    return np.fft.fft(waves, norm="forward").real.astype(np.float32)
