"""Fills each missing value from its nearest neighbour in the array."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from banach.geometry.grids import Floats


def fill_gaps(values: Floats, rank: int) -> Floats:
    """A copy with no NaN. The last `rank` axes are those of the mesh."""
    filled = values.copy()
    for channel in filled.reshape(-1, *values.shape[values.ndim - rank :], copy=False):
        missing = np.isnan(channel)
        if missing.any():
            channel[...] = channel[_nearest_present(missing.tobytes(), missing.shape)]
    return filled


def fill_sources(values: Floats, rank: int) -> NDArray[np.int32]:
    """For each value, the flat index on the mesh from which `fill_gaps` takes it."""
    shape = values.shape[values.ndim - rank :]
    indices = np.arange(np.prod(shape), dtype=float).reshape(shape)
    sources = fill_gaps(np.where(np.isnan(values), np.nan, indices), rank)
    return np.nan_to_num(sources).astype(np.int32)


@lru_cache(maxsize=4)
def _nearest_present(missing: bytes, shape: tuple[int, ...]) -> tuple[Any, ...]:
    gaps = np.frombuffer(missing, bool).reshape(shape)
    return tuple(distance_transform_edt(gaps, return_distances=False, return_indices=True))
