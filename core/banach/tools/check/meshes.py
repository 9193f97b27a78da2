"""Uneven meshes to test on."""

import jax.numpy as jnp
import numpy as np

from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.spaces.domains import Domain
from banach.spaces.types import Field

#: The farthest that a point is moved from its even place, as a fraction of the axis.
_WARP = 0.05


def mesh_of(space: Field, shape: tuple[int, ...]) -> Mesh:
    """A grid of `shape` or, if the space is scattered, as many scattered points."""
    grid = Grid(space.domain, shape)
    return grid if space.layout == "grid" else scattered(grid)


def stretched(grid: Grid) -> Grid:
    """An even grid's points, moved closer together in the middle of each axis."""
    lines = [_warped(grid.fractions_along(index)) for index in range(len(grid.shape))]
    return Grid(grid.domain, grid.shape, tuple(tuple(line.tolist()) for line in lines))


def scattered(grid: Grid) -> PointSet:
    """As many points as `grid` has, unevenly spaced and in random order.

    Their quadrature weights are accurate to second order.
    """
    centres = [(np.arange(points) + 0.5) / points for points in grid.shape]
    even = np.stack(np.meshgrid(*centres, indexing="ij")).reshape(-1, grid.size)
    even = even[:, np.random.default_rng(0).permutation(grid.size)]
    # A point's weight is the Jacobian of the warp.
    weights = np.prod(1 + 2 * np.pi * _WARP * np.cos(2 * np.pi * even), axis=0)
    coordinates = coordinates_at(grid.domain, _warped(even))
    return PointSet(grid.domain, jnp.asarray(coordinates), jnp.asarray(weights / weights.sum()))


def coordinates_at(domain: Domain, fractions: Floats) -> Floats:
    """The physical positions of `fractions` of the box. Both have shape (dimension, point)."""
    rows = zip(domain.axes, fractions, strict=True)
    return np.array([axis.lower + axis.length * row for axis, row in rows])


def _warped(fractions: Floats) -> Floats:
    return np.asarray(fractions + _WARP * np.sin(2 * np.pi * fractions))
