"""Quadrature weights for scattered points, which sum to one."""

import numpy as np
from scipy.spatial import KDTree

from banach.geometry.grids import Floats
from banach.spaces.domains import Domain

_NEIGHBOURS = 8
#: A direction in which neighbourhoods are this thin, as a share of their length, is not filled.
_THIN = 0.15


def density_weights(domain: Domain, coordinates: Floats) -> Floats:
    """Each point's share of the region that the points fill, estimated from their spacing.

    On one axis this is the trapezoidal rule. Otherwise a point's weight is r^d, where r is the
    root mean square distance to its nearest neighbours, and d is the dimension of what the points
    fill: 1 for a curve, 2 for a surface or a plane region, and 3 for a volume.

    Args:
        domain: The box that holds the points.
        coordinates: Physical positions, of shape (dimension, point).

    Returns:
        Positive weights, of shape (point,). Points that coincide share one weight equally.
    """
    places, place_of, copies = np.unique(
        coordinates.T, axis=0, return_inverse=True, return_counts=True
    )
    shares: Floats
    if len(places) < 3:
        shares = np.ones(len(places))
    elif domain.dimension == 1:
        shares = _lengths(domain, places[:, 0])
    else:
        shares = _volumes(domain, places)
    weights = (shares / copies)[place_of.ravel()]
    return np.asarray(weights / weights.sum())


def _lengths(domain: Domain, positions: Floats) -> Floats:
    (axis,) = domain.axes
    seam = max(axis.length - np.ptp(positions), 0) if axis.periodic else 0.0
    gaps = np.concatenate([[seam], np.diff(positions), [seam]])
    return np.asarray((gaps[1:] + gaps[:-1]) / 2)


def _volumes(domain: Domain, places: Floats) -> Floats:
    # In fractions of the box, so that the unit of one axis does not change the weights.
    fractions = (places - places.min(axis=0)) / [axis.length for axis in domain.axes]
    tree = KDTree(fractions)
    # In the tree's own order, each search finds what it needs in the processor's cache.
    found = tree.query(fractions[tree.indices], min(_NEIGHBOURS + 1, len(places)), workers=-1)
    distances, indices = (np.asarray(each)[np.argsort(tree.indices)] for each in found)
    some = fractions[indices[:: max(1, len(places) // 1000)]]
    extents = np.linalg.svd(some - some.mean(axis=1, keepdims=True), compute_uv=False)
    dimension = np.sum(np.median(extents / extents[:, :1], axis=0) > _THIN)
    return np.asarray(np.mean(distances[:, 1:] ** 2, axis=1) ** (dimension / 2))
