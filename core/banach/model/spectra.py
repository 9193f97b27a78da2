"""How the size of functions on a grid is spread over the lengths of waves."""

from typing import Any

import numpy as np
import scipy.fft

from banach.data.functions import Functions
from banach.geometry.grids import Floats, Grid


def spectrum(functions: Functions, offsets: Floats, scales: Floats) -> Floats:
    """The root mean square of (function − offset) / scale at each whole number of waves.

    An axis that is not periodic takes cosines, which see no false jump at its ends.

    Args:
        functions: On a grid. A stretched one is interpolated to even spacing.
        offsets: One for each channel.
        scales: One for each channel.
    """
    grid = Grid(functions.grid.domain, functions.grid.shape)
    by_channel = (-1, *[1] * len(grid.shape))
    power: Any = 0
    waves: list[Any] = []
    for chunk in functions.chunks():
        values = chunk.on(grid, fill=True).values
        values = (values - offsets.reshape(by_channel)) / scales.reshape(by_channel)
        waves = []
        for index, (axis, points) in enumerate(grid.axes, 2):
            if axis.periodic:
                cells = axis.cells(points)
                values = scipy.fft.fft(values, cells, index, "ortho")
                waves.append(np.round(scipy.fft.fftfreq(cells, 1 / cells)))
            else:
                values = scipy.fft.dct(values, axis=index, norm="ortho")
                waves.append(np.arange(points) / 2)
        power = power + np.sum(abs(values) ** 2, axis=(0, 1))
    shells = np.linalg.norm(np.meshgrid(*waves, indexing="ij"), axis=0).astype(int)
    count = len(functions) * len(scales) * power.size
    return np.asarray(np.sqrt(np.bincount(shells.ravel(), power.ravel()) / count))
