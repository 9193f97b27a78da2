"""Interpolation from scattered points, by a plane through each target's nearest neighbours."""

from types import ModuleType
from typing import Any

import jax.numpy as jnp
import numpy as np
from scipy.spatial import KDTree

from banach.geometry.neighbours import nearest
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh

#: Flattens the plane across points that lie on a curve, where its slope is unknown.
_RIDGE = 1e-3


def from_scattered(values: Any, source: PointSet, target: Mesh) -> Any:
    """Values of shape (..., point) on `source`, as values of shape (..., *target.shape)."""
    if source.has_points_of(target):
        return values
    axes = source.domain.axes
    longest = max(axis.length for axis in axes)
    lengths = np.array([axis.length / longest for axis in axes])
    periodic = np.array([axis.periodic for axis in axes])
    points, targets = source.fractions.T, target.fractions.reshape(len(axes), -1).T
    count = min(2 * len(axes) + 2, source.size)
    library: ModuleType = np if source.is_fixed and target.is_fixed else jnp
    indices: Any
    present: Any
    if library is np:
        # Fixed points are searched once, on the host. Rounding takes -1e-20 % 1 to 1.
        wrapped = np.where(periodic, points % 1 % 1, points)
        tree = KDTree(wrapped * lengths, boxsize=periodic * lengths)
        indices, present = tree.query(targets * lengths, range(1, count + 1))[1], True
    else:
        points, targets = jnp.asarray(points, values.dtype), jnp.asarray(targets, values.dtype)
        among = jnp.asarray(source.mask)
        found = nearest(points, targets, count, tuple(periodic), among, tuple(lengths))
        indices, present = found.indices, jnp.isfinite(found.distances)
    offsets = points[indices] - targets[:, None]
    offsets = library.where(periodic, offsets - library.round(offsets), offsets)
    shares = _shares(offsets * lengths.astype(offsets.dtype), present, library)
    result = (values[..., indices] * shares.astype(values.dtype)).sum(axis=-1)
    return result.reshape(*values.shape[:-1], *target.shape)


def _shares(offsets: Any, present: Any, library: ModuleType) -> Any:
    """Each neighbour's share of the value. One that sits on the target gets all of it."""
    squares = (offsets**2).sum(axis=-1) + 1e-16
    squares = library.where(present, squares, 1e6)  # so far away that it has no weight
    weights = (squares.min(axis=-1, keepdims=True) / squares) ** 2
    weights = weights / weights.sum(axis=-1, keepdims=True)
    centre = (weights[..., None] * offsets).sum(axis=1)
    centred = offsets - centre[:, None]
    ridge = _RIDGE * (weights * squares).sum(axis=-1)[:, None, None] * library.eye(centre.shape[1])
    slope = library.linalg.solve(centred.mT * weights[:, None] @ centred + ridge, centre[..., None])
    return weights * (1 - (centred @ slope)[..., 0])
