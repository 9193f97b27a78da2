import hashlib

import numpy as np

from banach import Floats
from banach_plugins.sources.hard_functional import HardFunctional

_OFFSET = 2.0


def functional(settings: HardFunctional, coordinates: Floats) -> float:
    exponent = (settings.cube.decay + 1 + settings.margin) * settings.smoothness
    sizes = [2**k for k in range((len(coordinates) + 1).bit_length() - 1)]
    return _OFFSET + sum(
        float(size**-exponent) * _bumps(coordinates[size - 1 : 2 * size - 1], settings)
        for size in sizes
    )


def _bumps(point: Floats, settings: HardFunctional) -> float:
    within, cell = np.modf(point * settings.cells)
    # A hash stands for a table of signs, which would have cells ** len(point) entries.
    sign = 1 if hashlib.sha256(cell.astype(np.uint8).tobytes()).digest()[0] % 2 else -1
    return sign * float(np.prod((4 * within * (1 - within)) ** (settings.smoothness + 1)))
