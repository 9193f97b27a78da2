"""Pairs of functions on graded meshes of the unit interval, known in closed form."""

from dataclasses import replace

import numpy as np

from banach import PointSet
from banach.data import Functions, Pairs
from banach.spaces import Axis, Domain

ON_POINTS = {"file": "unread.npy", "points": {"file": "points.npy"}}
LINE = Domain((Axis("x", 0, 1),))


def graded(count, power):
    """The centres and lengths of cells that crowd towards x = 0."""
    edges = np.linspace(0, 1, count + 1) ** power
    return (edges[None, 1:] + edges[None, :-1]) / 2, np.diff(edges)


def pairs_on(meshes, seed):
    """u = a + b x, and u + 2 ∫u dx in closed form. Padding is NaN."""
    size = max(len(weights) for _, weights in meshes)
    x = np.stack([np.pad(x, ((0, 0), (0, size - x.size))) for x, _ in meshes])
    weights = np.stack([np.pad(w, (0, size - w.size)) for _, w in meshes])
    a, b = np.random.default_rng(seed).uniform(-1, 1, (2, len(meshes), 1, 1))
    u = np.where(weights[:, None] > 0, a + b * x, np.nan)
    mesh = PointSet(LINE, x, weights)
    copy = replace(mesh, coordinates=x.copy())
    return Pairs(Functions(u, mesh), Functions(u + 2 * a + b, copy))
