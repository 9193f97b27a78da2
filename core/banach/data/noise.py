"""White noise on a source's outputs: adding it, and measuring it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.data.streams import Stream
from banach.geometry.grids import Floats, Grid

#: Differences of this order all but erase a smooth function.
_ORDER = 6
#: Of the absolute value of a standard normal.
_MEDIAN = 0.6745


def with_noise(pairs: Pairs, level: float) -> Pairs:
    """The pairs, with independent Gaussian noise added to each output value.

    Args:
        pairs: The clean pairs.
        level: The noise's standard deviation, as a multiple of its channel's root mean square.
    """
    if not level or not len(pairs):
        return pairs
    clean, seeds = pairs.outputs, pairs.fingerprints
    shape = clean.values.shape[1:]
    size = np.sqrt(clean.summary.mean_square.mean(axis=0)).reshape(-1, *[1] * (len(shape) - 1))

    def read(samples: NDArray[np.int_]) -> Floats:
        # A pair decides its own noise, so the order of reading does not.
        draws = [np.random.default_rng(seed).standard_normal(shape) for seed in seeds[samples]]
        return np.asarray(
            np.asarray(clean.values[samples]) + level * size * np.reshape(draws, (-1, *shape))
        )

    stream = Stream(read, np.arange(len(pairs)), shape)
    noisy = clean.with_values(stream if clean.is_streamed else np.asarray(stream))
    # The clean hashes still tell which test pairs training has seen.
    vars(noisy)["summary"] = noisy.summary._replace(digest=clean.summary.digest)
    return replace(pairs, outputs=noisy)


def white_noise(functions: Functions) -> Floats | None:
    """Each function's norm of white noise, or None unless it is on a grid that can show some.

    A median of high differences ignores shocks and kinks. Detail as fine as the grid counts too.
    """
    if not isinstance(functions.mesh, Grid) or max(functions.mesh.shape, default=0) < 2 * _ORDER:
        return None
    values = np.asarray(functions.values)
    by_axis = [
        np.nanmedian(abs(np.diff(values, _ORDER, axis)).reshape(*values.shape[:2], -1), axis=-1)
        for axis, points in enumerate(functions.mesh.shape, 2)
        if points >= 2 * _ORDER
    ]
    deviations = np.min(by_axis, axis=0) / (_MEDIAN * math.comb(2 * _ORDER, _ORDER) ** 0.5)
    return np.asarray(np.linalg.norm(np.nan_to_num(deviations), axis=1))
