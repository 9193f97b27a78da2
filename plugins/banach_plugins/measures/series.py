"""The measures' basis, and the manifold's embedding."""

import math
from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np

from banach import Grid
from banach.geometry import Floats
from banach.spaces import Domain
from banach_plugins.measures.random_fields import GridFunction
from banach_plugins.stages.bases.families import basis_values

#: The angle that each side of the cube is bent through.
_BEND = 1.5


def on_manifold(point: Floats) -> Floats:
    """Map a point of the cube [−½, ½]^d to 3d coefficients, whose norm is typically one.

    Each coordinate winds along an arc in a plane of its own, and the product of two neighbouring
    coordinates gives a third direction. The arcs keep all the cube's directions equally long, so
    none is too short to show between samples.
    """
    angles = _BEND * point
    twists = point * np.roll(point, 1) / 4
    terms = np.concatenate([np.sin(angles), np.cos(angles) - 1, twists])
    return np.asarray(terms / (_BEND * math.sqrt(len(point) / 12)))


def sample(coefficients: Floats, grid: Grid) -> Floats:
    """The series Σ c_j e_j on a grid, with the grid's shape."""
    return np.tensordot(coefficients, _basis(len(coefficients), grid), 1)


def as_function(coefficients: Floats, domain: Domain) -> GridFunction:
    """The same series, at any positions along each axis."""

    def function(positions: Sequence[Floats]) -> Floats:
        lines = zip(domain.axes, positions, strict=True)
        fractions = [(line - axis.lower) / axis.length for axis, line in lines]
        return np.tensordot(coefficients, _basis_at(len(coefficients), domain, fractions), 1)

    return function


@lru_cache(maxsize=2)
def _basis(count: int, grid: Grid) -> Floats:
    return _basis_at(count, grid.domain, list(map(grid.fractions_along, range(len(grid.shape)))))


def _basis_at(count: int, domain: Domain, fractions: Sequence[Floats]) -> Floats:
    """The first `count` functions e_j, at all combinations of the fractions along each axis."""
    dimension = domain.dimension
    terms = math.ceil((count + 1) ** (1 / dimension)) + 1
    by_axis = [
        basis_values("fourier", axis, terms, line, np)
        for axis, line in zip(domain.axes, fractions, strict=True)
    ]
    orders = sorted(np.ndindex((terms,) * dimension), key=lambda order: (max(order), sum(order)))
    functions = []
    for order in orders[1 : count + 1]:  # the first is the constant
        factors = [waves[term] for waves, term in zip(by_axis, order, strict=True)]
        functions.append(reduce(np.multiply.outer, factors))
    return np.array(functions)
