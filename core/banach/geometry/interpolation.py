"""Moves a function to any other mesh: from a grid, by local Lagrange interpolation."""

import math
from types import ModuleType
from typing import Any

import jax.numpy as jnp
import numpy as np

from banach.geometry.meshes import Grid, Mesh, Points, Sampled, axis_fractions
from banach.geometry.scattered import from_scattered
from banach.spaces.domains import Axis

# One-sided stencils of high degree amplify noise at a boundary. A periodic axis has none.
_PERIODIC_NODES = 8
_BOUNDED_NODES = 4


def resample(function: Sampled, mesh: Mesh) -> Sampled:
    """The function on `mesh`. Values at shared points are kept."""
    return Sampled(interpolate(function.values, function.mesh, mesh, jnp), mesh)


def interpolate(values: Any, source: Mesh, target: Mesh, library: ModuleType = np) -> Any:
    """Resample the last axes of an array, which belongs to `library`."""
    if not isinstance(source, Grid):
        return from_scattered(values, source, target)
    if isinstance(target, Grid):
        return _regrid(values, source, target, library)
    return _at_points(values, source, target.fractions, jnp if isinstance(target, Points) else np)


def _regrid(values: Any, source: Grid, target: Grid, library: ModuleType) -> Any:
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


def _at_points(values: Any, grid: Grid, fractions: Any, library: ModuleType) -> Any:
    dimension = grid.domain.dimension
    indices, weights = [], library.ones(())
    for position, (axis, count) in enumerate(grid.axes):
        nodes, axis_weights = _stencil(axis, count, fractions[position], library)
        others = tuple(other for other in range(dimension) if other != position)
        indices.append(library.expand_dims(nodes, others))
        weights = weights * library.expand_dims(axis_weights, others)
    terms = values[..., *indices] * weights.astype(values.dtype)
    return terms.sum(axis=tuple(range(-1 - dimension, -1)))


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
