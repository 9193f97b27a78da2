"""Smooth random functions, known in closed form and so exact on every mesh."""

from dataclasses import dataclass
from typing import Any, final

import jax.numpy as jnp
import numpy as np

from banach.data.functions import Functions
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.spaces.types import Field

_TERMS = 3


@final
@dataclass(frozen=True)
class Smooth:
    """Functions in `space`: sums of products of waves, about `mean` by about `deviation`."""

    space: Field
    mean: Any = 0.0
    deviation: Any = 1.0

    def values(self, mesh: Mesh, seed: int, waves: int, shift: Any = 0.0) -> Floats:
        """One function on `mesh`, moved by `shift` fractions of each axis."""
        rng, axes = np.random.default_rng(seed), self.space.domain.axes
        shape = (self.space.channels, _TERMS, 1)
        orders = rng.integers(1, waves + 1, (len(axes), *shape))
        terms = rng.uniform(-1, 1, shape) / np.max(orders, axis=0, initial=1)
        fractions = np.reshape(mesh.fractions, (len(axes), mesh.size)) - np.reshape(shift, (-1, 1))
        for axis, order, position in zip(axes, orders, fractions, strict=True):
            turns = order * (1 if axis.periodic else rng.uniform(0.3, 0.6, shape))
            terms = terms * np.cos(2 * np.pi * (turns * position + rng.random(shape)))
        values = terms.sum(axis=1) + rng.uniform(-0.5, 0.5, (self.space.channels, 1))
        scaled = np.reshape(self.mean, (-1, 1)) + np.reshape(self.deviation, (-1, 1)) * values
        return np.asarray(scaled).reshape(-1, *mesh.shape)

    def set_of(self, count: int, mesh: Mesh) -> Functions:
        """Functions on `mesh` or, if the space is scattered and it is not, at as many points."""
        if self.space.layout == "points" and isinstance(mesh, Grid):
            coordinates = np.asarray(scattered(mesh).coordinates, float)
            mesh = PointSet.equally_weighted(mesh.domain, coordinates, is_fixed=True)
        return Functions(np.stack([self.values(mesh, seed, 3) for seed in range(count)]), mesh)


def mesh_of(space: Field, shape: tuple[int, ...]) -> Mesh:
    """A mesh in the space's layout, with as many points as a grid of `shape`."""
    grid = Grid(space.domain, shape)
    return grid if space.layout == "grid" else scattered(grid)


def scattered(grid: Grid) -> PointSet:
    """Unevenly spaced points in no order, with second-order quadrature weights."""
    even = np.stack(np.meshgrid(*((np.arange(n) + 0.5) / n for n in grid.shape), indexing="ij"))
    even = even.reshape(-1, grid.size)[:, np.random.default_rng(0).permutation(grid.size)]
    fractions = even + 0.05 * np.sin(2 * np.pi * even)
    weights = np.prod(1 + 0.1 * np.pi * np.cos(2 * np.pi * even), axis=0)
    axes = zip(grid.domain.axes, fractions, strict=True)
    coordinates = np.array([axis.lower + axis.length * fraction for axis, fraction in axes])
    return PointSet(grid.domain, jnp.asarray(coordinates), jnp.asarray(weights / weights.sum()))
