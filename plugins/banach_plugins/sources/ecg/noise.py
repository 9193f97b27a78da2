"""Band-limited noise as a random series, so that every grid samples the same function."""

from collections.abc import Callable

import numpy as np

from banach import Grid
from banach.geometry import Floats

_HERTZ = 1, 100


def noise(
    rng: np.random.Generator, grid: Grid, colour: Callable[[Floats], Floats] = np.ones_like
) -> Floats:
    """Noise of unit power from 1 to 100 Hz, whose amplitude at each frequency is `colour`'s."""
    ((axis, points),) = grid.axes
    # Its period is twice the window, so that the window's two ends are unrelated.
    lowest, highest = (round(2 * axis.length * hertz) for hertz in _HERTZ)
    orders = np.arange(lowest, highest)
    cells = 2 * axis.cells(points)
    sizes = colour(orders / (2 * axis.length))
    real, imaginary = rng.standard_normal((2, len(orders)))
    amplitudes = (real + 1j * imaginary) * sizes / np.linalg.norm(sizes)
    shifted = amplitudes * np.exp(2j * np.pi * orders * axis.offset / cells)
    spectrum = np.zeros(cells, complex)
    np.add.at(spectrum, orders % cells, shifted)  # frequencies that alias are added
    return np.fft.ifft(spectrum, norm="forward").real[:points]
