"""Exact solutions of Burgers' equation on the unit circle.

With U' = u(·, 0) and φ the heat flow of exp(−U / 2ν), the solution is −2ν φ' / φ. A function is
held as the coefficients c of its series Re Σ c_k exp(2πikx), k = 0, 1, ...
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from banach import Grid
from banach.data import Functions
from banach.geometry import Floats
from banach_plugins.measures.settings import Measure

Series = NDArray[np.complexfloating[Any, Any]]

#: The number of frequencies in the default initial data.
_FREQUENCIES = 512
#: The number of points on which the heat equation is solved.
_NODES = 4096
#: By FFT, φ has an absolute error of 1e-16. So log φ may span at most this range.
_SPECTRAL_RANGE = 14


def draw_initial(rng: np.random.Generator, measure: Measure | None = None) -> Series:
    """The series of random initial data: from `measure`, or else from N(0, 625(−Δ + 25)⁻²)."""
    if measure is not None:
        drawn = measure.coefficients(rng)
        cosines, sines = np.pad(drawn, (0, len(drawn) % 2)).reshape(-1, 2).T
        return np.append(0, np.sqrt(2) * (cosines - 1j * sines))
    wavenumbers = 2 * np.pi * np.arange(1, _FREQUENCIES + 1)
    cosines, sines = rng.standard_normal((2, _FREQUENCIES))
    return np.append(0, 25 * np.sqrt(2) / (wavenumbers**2 + 25) * (cosines - 1j * sines))


def sample_series(series: Series, grid: Grid) -> Floats:
    """The series' exact values on an even grid of any size, of shape (point,)."""
    ((axis, points),) = grid.axes
    cells = axis.cells(points)
    shifted = series * np.exp(2j * np.pi * np.arange(len(series)) * axis.offset / cells)
    # A grid with both ends repeats its first value at the last point.
    return np.resize(_on_cells(shifted, cells), points)


def solve(initial: Series, viscosity: float, time: float, grid: Grid) -> Floats:
    """The solution at `time` on `grid`, of shape (point,), from initial data of mean zero."""
    antiderivative = np.append(0, initial[1:] / (2j * np.pi * np.arange(1, len(initial))))
    exponent = -_on_cells(antiderivative, _NODES) / (2 * viscosity)
    if np.ptp(exponent) < _SPECTRAL_RANGE:
        return _by_fft(exponent, viscosity, time, grid)
    return _by_quadrature(exponent, viscosity, time, grid.fractions_along(0))


def solve_sampled(inputs: Functions, viscosity: float, time: float) -> Functions:
    """The solutions from initial data on a grid, on that grid. The data's means are dropped."""
    ((axis, points),) = inputs.grid.axes
    cells = axis.cells(points)
    spectra = np.fft.rfft(inputs.values[:, 0, :cells], norm="forward")
    series = 2 * spectra[:, : (cells + 1) // 2]  # below the Nyquist frequency
    series *= np.exp(-2j * np.pi * np.arange(series.shape[1]) * axis.offset / cells)
    solutions = [solve(each, viscosity, time, inputs.grid)[None] for each in series]
    return Functions(np.stack(solutions), inputs.grid)


def _on_cells(series: Series, cells: int) -> Floats:
    """The series at the points i / cells."""
    # Frequencies that the grid cannot tell apart are added, not dropped.
    folded = np.pad(series, (0, -len(series) % cells)).reshape(-1, cells).sum(axis=0)
    return np.fft.ifft(folded, norm="forward").real


def _by_fft(exponent: Floats, viscosity: float, time: float, grid: Grid) -> Floats:
    """−2ν φ' / φ, where the heat flow φ of exp(exponent) is solved in frequency."""
    heat = np.fft.rfft(np.exp(exponent - exponent.max()))
    wavenumbers = 2 * np.pi * np.arange(len(heat))
    heat *= np.where(wavenumbers > 0, 2, 1) * np.exp(-viscosity * time * wavenumbers**2)
    return -2 * viscosity * sample_series(1j * wavenumbers * heat, grid) / sample_series(heat, grid)


def _by_quadrature(exponent: Floats, viscosity: float, time: float, positions: Floats) -> Floats:
    """The mean of (x − y) / t under the heat kernel times exp(exponent), summed in logarithms."""
    spread = 4 * viscosity * time
    # Beyond this distance the kernel has fallen by more than the exponent can make up.
    reach = int(_NODES * np.sqrt(spread * (np.ptp(exponent) + 40))) + 1
    # The integrand's peaks are about √spread wide, or a few times less where u' is large.
    stride = int(np.clip(_NODES * np.sqrt(spread) / 100, 1, 4))
    offsets = np.arange(-reach, reach + 1, stride)
    solution = []
    blocks = 1 + len(positions) * len(offsets) // 2**16  # so that each stays in the cache
    for block in np.array_split(positions, blocks):
        nodes = np.round(block * _NODES).astype(int)[:, None] + offsets
        distances = block[:, None] - nodes / _NODES
        logarithms = exponent.take(nodes, mode="wrap") - distances**2 / spread
        density = np.exp(logarithms - logarithms.max(axis=1, keepdims=True))
        solution.append(np.sum(distances * density, axis=1) / density.sum(axis=1) / time)
    return np.concatenate(solution)
