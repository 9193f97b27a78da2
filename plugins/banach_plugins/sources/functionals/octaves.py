"""A Lipschitz function of many variables, with equal slopes at every scale."""

from functools import cache

import numpy as np

from banach.geometry import Floats

_SCALES = 2.0 ** np.arange(8)
#: Plane waves in each octave: so many that no network finds them one by one.
_WAVES = 256


def in_octaves(coefficients: Floats) -> float:
    """Σ_k 2^−k g_k(2^k c), where each g_k is a fixed sum of plane waves with variance one."""
    directions, phases = _plane_waves(len(coefficients))
    waves = np.cos(_SCALES[:, None] * (directions @ coefficients) + phases)
    return float(np.sqrt(2 / _WAVES) * np.sum(waves.sum(axis=1) / _SCALES))


@cache
def _plane_waves(size: int) -> tuple[Floats, Floats]:
    """Wave vectors of shape (octave, wave, size), and phases of shape (octave, wave)."""
    rng = np.random.default_rng(0)
    shape = (len(_SCALES), _WAVES)
    return 2 * rng.standard_normal((*shape, size)), rng.uniform(0, 2 * np.pi, shape)
