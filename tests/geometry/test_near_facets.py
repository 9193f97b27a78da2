"""Distances to a boundary that is fine enough to be searched coarsely first."""

import numpy as np
from scipy.spatial import ConvexHull

from banach.geometry import near_facets
from banach.geometry.boundaries import Boundary
from banach.geometry.features import nearest_boundary


def test_distances_and_normals_inside_and_outside_a_sphere(monkeypatch):
    monkeypatch.setattr(near_facets, "_MOST_SEARCHED", 1000)
    rng = np.random.default_rng(0)
    directions = rng.standard_normal((20_000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    hull = ConvexHull(directions)
    sphere = Boundary(hull.simplices, directions[hull.simplices], hull.equations[:, :3])

    outward, radii = -directions[:2000], rng.uniform(0.4, 2.5, 2000)
    distances, normals = nearest_boundary(sphere, radii[:, None] * outward)
    assert np.quantile(abs(distances - abs(radii - 1)), 0.99) < 2e-3
    assert np.vecdot(normals, outward).min() > 0.98
