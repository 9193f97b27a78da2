"""How the points of a cloud crowd around each one of them."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial.distance import cdist

from banach.errors import BanachError
from banach.geometry.grids import Floats

#: Every pair of points is visited, so the time grows with the square of their number.
_MOST_POINTS = 20_000
_CHUNK = 512


def neighbour_moments(positions: Floats, width: float) -> Floats:
    """The moments of the points, seen from each one through a Gaussian window.

    Args:
        positions: Of shape (point, coordinate).
        width: The window's standard deviation.

    Returns:
        An array of shape (channel, point). The first channel is the logarithm of the share of all
        points that the window holds. Then come the offset to their mean, and the upper triangle
        of their covariance, both in units of `width`.
    """
    count, dimension = positions.shape
    if count > _MOST_POINTS:
        raise BanachError(
            f"the feature `neighbours` takes at most {_MOST_POINTS:,} points, found {count:,}",
            hint="use the features `distance` and `normal` instead",
        )
    scaled = (positions - positions.mean(axis=0)) / width
    first, second = np.transpose(list(combinations_with_replacement(range(dimension), 2)))
    powers = np.column_stack([np.ones(count), scaled, scaled[:, first] * scaled[:, second]])
    sums = np.empty(powers.shape)
    for start in range(0, count, _CHUNK):
        squares = cdist(scaled[start : start + _CHUNK], scaled, "sqeuclidean")
        sums[start : start + _CHUNK] = np.exp(-squares / 2) @ powers
    mass, means, products = np.split(sums, [1, 1 + dimension], axis=1)
    means = means / mass
    covariances = products / mass - means[:, first] * means[:, second]
    return np.column_stack([np.log(mass / count), means - scaled, covariances]).T
