"""The measures' basis, and the manifold's embedding."""

import math
from functools import lru_cache, reduce

import numpy as np

from banach import Grid
from banach.geometry import Floats, axis_fractions
from banach_plugins.stages.bases.families import basis_values

#: The angle that each side of the cube is bent through.
_BEND = 1.5


def on_manifold(point: Floats) -> Floats:
    """Each coordinate winds along an arc in a plane of its own, and two neighbours bend a third.

    The arcs keep all directions alike in length, so none hides at the scale of a sample's gaps.
    """
    angles, twists = _BEND * point, point * np.roll(point, 1) / 4
    terms = np.concatenate([np.sin(angles), np.cos(angles) - 1, twists])
    return np.asarray(terms / (_BEND * math.sqrt(len(point) / 12)))


def sample(coefficients: Floats, grid: Grid) -> Floats:
    return np.tensordot(coefficients, _basis(len(coefficients), grid), 1)


@lru_cache(maxsize=2)
def _basis(count: int, grid: Grid) -> Floats:
    terms = math.ceil((count + 1) ** (1 / len(grid.shape))) + 1
    factors = [
        basis_values("fourier", axis, terms, axis_fractions(axis, points), np)
        for axis, points in grid.axes
    ]
    orders = sorted(np.ndindex(*[terms] * len(factors)), key=lambda order: (max(order), sum(order)))
    return np.array(
        [
            reduce(np.multiply.outer, (f[k] for f, k in zip(factors, order, strict=True)))
            for order in orders[1 : count + 1]
        ]
    )
