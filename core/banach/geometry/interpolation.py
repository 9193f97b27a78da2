"""Moves a function to any other mesh: from a grid, by local Lagrange interpolation."""

import math
from types import ModuleType
from typing import Any

import jax.numpy as jnp
import numpy as np

from banach.geometry.grids import Grid
from banach.geometry.sampled import Mesh, Sampled
from banach.geometry.scattered import from_scattered

# One-sided stencils of high degree amplify noise at a boundary. A periodic axis has none.
_PERIODIC_NODES = 8
_BOUNDED_NODES = 4

#: For each position, the indices on an axis to combine and their weights, as (node, position).
_Stencil = tuple[Any, Any]


def resample(function: Sampled, mesh: Mesh) -> Sampled:
    """Interpolate a function to another mesh. Values at shared points are kept.

    Args:
        function: Values of shape (channel, *function.mesh.shape).
        mesh: A grid or a point set in the same box.

    Returns:
        Values of shape (channel, *mesh.shape).
    """
    return Sampled(interpolate(function.values, function.mesh, mesh, jnp), mesh)


def interpolate(values: Any, source: Mesh, target: Mesh, library: ModuleType = np) -> Any:
    """Resample the last axes of an array, which belongs to `library`: NumPy or jax.numpy."""
    if not isinstance(source, Grid):
        return from_scattered(values, source, target)
    if isinstance(target, Grid):
        return _regrid(values, source, target, library)
    return _at_points(values, source, target.fractions, np if target.is_fixed else jnp)


def _regrid(values: Any, source: Grid, target: Grid, library: ModuleType) -> Any:
    for index in range(len(source.shape)):
        fractions = target.fractions_along(index)
        if np.array_equal(fractions, source.fractions_along(index)):
            continue
        along = index - len(source.shape)
        nodes, weights = _stencil(source, index, fractions, np)
        weights = weights.astype(values.dtype).reshape(*nodes.shape, *[1] * (-1 - along))
        values = sum(
            weight * library.take(values, node, axis=along)
            for node, weight in zip(nodes, weights, strict=True)
        )
    return values


def _at_points(values: Any, grid: Grid, fractions: Any, library: ModuleType) -> Any:
    dimension = grid.domain.dimension
    indices, weights = [], 1
    for index in range(dimension):
        nodes, axis_weights = _stencil(grid, index, fractions[index], library)
        others = tuple(other for other in range(dimension) if other != index)
        indices.append(library.expand_dims(nodes, others))
        weights = weights * library.expand_dims(axis_weights.astype(values.dtype), others)
    terms = values[..., *indices] * weights
    return terms.sum(axis=tuple(range(-1 - dimension, -1)))


def _stencil(grid: Grid, index: int, fractions: Any, library: ModuleType) -> _Stencil:
    if grid.is_stretched(index):
        return _stretched_stencil(grid, index, fractions, library)
    axis, count = grid.axes[index]
    width = _PERIODIC_NODES if axis.periodic else min(_BOUNDED_NODES, count)
    position = fractions * axis.cells(count) - axis.offset
    if library is np:
        # Rounding must not move a shared point off its node, or its value would change.
        nearest = position.round()
        position = np.where(np.isclose(position, nearest, rtol=0, atol=1e-9), nearest, position)
    first = library.floor(position).astype(int) - (width - 1) // 2
    if not axis.periodic:
        first = library.clip(first, 0, count - width)
    nodes = first + library.arange(width)[:, None]
    if axis.periodic:
        nodes = nodes % axis.cells(count)
    return nodes, _lagrange(range(width), position - first.astype(position.dtype), library)


def _stretched_stencil(grid: Grid, index: int, fractions: Any, library: ModuleType) -> _Stencil:
    places = grid.fractions_along(index)
    numbers = np.arange(len(places))
    if grid.domain.axes[index].periodic:
        distinct = places < places[0] + 1 - 1e-9  # the last point may repeat the first
        places = np.concatenate([places[distinct] + turn for turn in (-1, 0, 1)])
        numbers = np.tile(numbers[distinct], 3)
        fractions = fractions % 1
    width = min(_BOUNDED_NODES, len(places))
    places = library.asarray(places, fractions.dtype)
    first = library.clip(
        library.searchsorted(places, fractions) - width // 2, 0, len(places) - width
    )
    nodes = first + library.arange(width, dtype=first.dtype)[:, None]
    return library.asarray(numbers)[nodes], _lagrange(places[nodes], fractions, library)


def _lagrange(places: Any, position: Any, library: ModuleType) -> Any:
    """The value at `position` of each polynomial that is 1 at its own place and 0 at the others."""
    nodes = range(len(places))
    polynomials = [
        math.prod(
            (position - places[other]) / (places[node] - places[other])
            for other in nodes
            if other != node
        )
        for node in nodes
    ]
    return library.stack(polynomials)
