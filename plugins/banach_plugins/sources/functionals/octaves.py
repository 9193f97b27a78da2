from functools import cache

import numpy as np

from banach.geometry import Floats

_SCALES = 2.0 ** np.arange(8)
#: So many in each octave that no network finds them one by one.
_WAVES = 256


def in_octaves(coefficients: Floats) -> float:
    directions, phases = _plane_waves(len(coefficients))
    waves = np.cos(_SCALES[:, None] * (directions @ coefficients) + phases)
    return float(np.sqrt(2 / _WAVES) * np.sum(waves.sum(axis=1) / _SCALES))


@cache
def _plane_waves(size: int) -> tuple[Floats, Floats]:
    rng, shape = np.random.default_rng(0), (len(_SCALES), _WAVES)
    return 2 * rng.standard_normal((*shape, size)), rng.uniform(0, 2 * np.pi, shape)
