"""Moves a function from a grid to any other mesh, by local Lagrange interpolation."""

import math
from types import ModuleType
from typing import Any

import jax.numpy as jnp
import numpy as np

from banach.numerics.meshes import Grid, Mesh, Points, Sampled, axis_fractions
from banach.spaces.domains import Axis

# One-sided stencils of high degree amplify noise at a boundary. A periodic axis has none.
_PERIODIC_NODES = 8
_BOUNDED_NODES = 4


def resample(function: Sampled, mesh: Mesh) -> Sampled:
    """The function on `mesh`. Values at shared points are kept, and the cost is linear."""
    if isinstance(mesh, Points):
        return Sampled(_at_points(function, mesh), mesh)
    return Sampled(regrid(function.values, function.grid, mesh, jnp), mesh)


def regrid(values: Any, source: Grid, target: Grid, library: ModuleType = np) -> Any:
    """Resample the last axes of an array, which belongs to `library`."""
    for position, (old, new) in enumerate(zip(source.axes, target.axes, strict=True)):
        fractions = axis_fractions(*new)
        if np.array_equal(fractions, axis_fractions(*old)):
            continue
        along = position - len(source.shape)
        nodes, weights = _stencil(*old, fractions, np)
        weights = weights.astype(values.dtype).reshape(*nodes.shape, *[1] * (-1 - along))
        values = sum(
            weight * library.take(values, node, axis=along)
            for node, weight in zip(nodes, weights, strict=True)
        )
    return values


def _at_points(function: Sampled, points: Points) -> Any:
    dimension = points.domain.dimension
    indices, weights = [], jnp.ones((), function.values.dtype)
    for position, (axis, count) in enumerate(function.grid.axes):
        nodes, axis_weights = _stencil(axis, count, points.fractions[position], jnp)
        others = [other for other in range(dimension) if other != position]
        indices.append(jnp.expand_dims(nodes, others))
        weights = weights * jnp.expand_dims(axis_weights, others)
    return jnp.sum(function.values[:, *indices] * weights, axis=range(1, dimension + 1))


def _stencil(axis: Axis, count: int, fractions: Any, library: ModuleType) -> tuple[Any, Any]:
    """For each position, the grid indices to combine and their weights, as (node, position)."""
    width = _PERIODIC_NODES if axis.periodic else min(_BOUNDED_NODES, count)
    position = fractions * axis.cells(count) - axis.offset
    # Rounding must not move a shared point off its node, or its value would change.
    if library is np:
        position = np.where(
            np.isclose(position, position.round(), 0, 1e-9), position.round(), position
        )
    first = library.floor(position).astype(int) - (width - 1) // 2
    if not axis.periodic:
        first = library.clip(first, 0, count - width)
    local = position - first
    weights = [
        math.prod((local - other) / (node - other) for other in range(width) if other != node)
        for node in range(width)
    ]
    nodes = first + library.arange(width)[:, None]
    return nodes % axis.cells(count) if axis.periodic else nodes, library.stack(weights)
