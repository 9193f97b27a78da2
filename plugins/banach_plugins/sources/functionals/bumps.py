import hashlib

import numpy as np

from banach.geometry import Floats


def on_blocks(coordinates: Floats, exponent: float, cells: int, smoothness: int) -> float:
    """The sum of the bumps on blocks of 1, 2, 4, ... coordinates, each times size^−exponent."""
    sizes = [2**k for k in range((len(coordinates) + 1).bit_length() - 1)]
    return sum(
        float(size**-exponent) * _bumps(coordinates[size - 1 : 2 * size - 1], cells, smoothness)
        for size in sizes
    )


def _bumps(point: Floats, cells: int, smoothness: int) -> float:
    within, cell = np.modf(point * cells)
    # A hash stands for a table of signs, which would have cells ** len(point) entries.
    sign = 1 if hashlib.sha256(cell.astype(np.uint8).tobytes()).digest()[0] % 2 else -1
    return sign * float(np.prod((4 * within * (1 - within)) ** (smoothness + 1)))
