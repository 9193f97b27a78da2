"""Interpolation from scattered points, by a plane through each target's nearest neighbours."""

from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.spatial import KDTree

from banach.geometry.meshes import Cloud, Mesh, Points

#: Flattens the plane across points that lie on a curve, where its slope is unknown.
_RIDGE = 1e-3
_TARGETS_AT_ONCE = 256


def from_scattered(values: Any, source: Cloud | Points, target: Mesh) -> Any:
    if isinstance(source, Cloud) and isinstance(target, Cloud) and source.digest == target.digest:
        return values
    axes = source.domain.axes
    periods = np.array([axis.length if axis.periodic else 0.0 for axis in axes])
    points, targets = source.coordinates.T, target.coordinates.reshape(len(axes), -1).T
    count = min(2 * len(axes) + 2, source.size)
    library: ModuleType = jnp if isinstance(source, Points) or isinstance(target, Points) else np
    if library is np:
        wrapped = np.where(periods > 0, points % np.where(periods > 0, periods, 1), points)
        tree = KDTree(np.where((periods > 0) & (wrapped == periods), 0, wrapped), boxsize=periods)
        indices, present = tree.query(targets, range(1, count + 1))[1], True
    else:
        points, targets = jnp.asarray(points, values.dtype), jnp.asarray(targets, values.dtype)
        indices, present = _nearest(
            points, jnp.asarray(source.weights) > 0, targets, periods, count
        )
    offsets = _shortest(points[indices] - targets[:, None], periods, library)
    shares = _shares(offsets / max(axis.length for axis in axes), present, library)
    result = (values[..., indices] * shares.astype(values.dtype)).sum(axis=-1)
    return result.reshape(*values.shape[:-1], *target.shape)


def _shortest(offsets: Any, periods: Any, library: ModuleType) -> Any:
    return offsets - periods * library.round(offsets / np.where(periods > 0, periods, 1))


def _nearest(points: Any, present: Any, targets: Any, periods: Any, count: int) -> tuple[Any, Any]:
    """By comparing every pair, since points that are traced cannot be put in a tree."""
    points, targets = jax.lax.stop_gradient((points, targets))

    def search(target: Any) -> Any:
        squares = jnp.sum(_shortest(points - target, periods, jnp) ** 2, axis=1)
        return jax.lax.top_k(jnp.where(present, -squares, -jnp.inf).astype(jnp.float32), count)[1]

    indices = jax.lax.map(search, targets, batch_size=_TARGETS_AT_ONCE)
    return indices, present[indices]


def _shares(offsets: Any, present: Any, library: ModuleType) -> Any:
    """Each neighbour's share of the value. One that sits on the target gets all of it."""
    squares = (offsets**2).sum(axis=-1) + 1e-16
    weights = present * (squares.min(axis=-1, keepdims=True) / squares) ** 2
    weights = weights / weights.sum(axis=-1, keepdims=True)
    centre = (weights[..., None] * offsets).sum(axis=1)
    centred = offsets - centre[:, None]
    ridge = _RIDGE * (weights * squares).sum(axis=-1)[:, None, None] * library.eye(centre.shape[1])
    slope = library.linalg.solve(centred.mT * weights[:, None] @ centred + ridge, centre[..., None])
    return weights * (1 - (centred @ slope)[..., 0])
