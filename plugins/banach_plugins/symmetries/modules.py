"""Moves the values of one function on a grid, or its scattered points. JAX can trace all of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from banach import BanachError, Field, Grid, PointSet, Sampled
from banach_plugins.symmetries.components import (
    directions,
    mirror_signs,
    negation_signs,
    swapped_channels,
)

Pair = tuple[Sampled, Sampled]


def chances(key: PRNGKeyArray, count: int) -> list[Array]:
    """Independent numbers, uniform on [0, 1). One draw for all keeps compilation short."""
    return list(jax.random.uniform(key, (count,), jnp.float32))


def half_the_time(pair: Pair, moved: Sequence[Sampled], chance: Array) -> Pair:
    """`moved` if a uniform `chance` is under a half, and otherwise `pair`."""
    heads = chance < 0.5
    chosen: Pair = jax.tree.map(lambda new, old: jnp.where(heads, new, old), tuple(moved), pair)
    return chosen


def transposed(function: Sampled, space: Field, names: Sequence[str]) -> Sampled:
    """With two axes swapped, and with them the components of each vector and tensor."""
    mesh = function.mesh
    first, second = (mesh.domain.names.index(name) for name in names)
    if isinstance(mesh, PointSet):
        rows = np.arange(mesh.domain.dimension)
        rows[[first, second]] = second, first
        moved = replace(mesh, coordinates=mesh.coordinates[rows])
        function = Sampled(function.values, moved, function.mask)
    elif mesh.shape[first] != mesh.shape[second]:
        raise _refusal(f"transpose needs equal sizes on {' and '.join(names)}, found {mesh}")
    elif not _coincide(mesh.fractions_along(first), mesh.fractions_along(second)):
        raise _refusal(f"transpose needs the same points on {' and '.join(names)}")
    else:
        function = _each_array(function, lambda array: array.swapaxes(first + 1, second + 1))
    order = np.array(swapped_channels(space, names))
    return _each_array(function, lambda array: array[order]) if space.groups else function


def reflected(function: Sampled, space: Field, name: str, *, negate: bool) -> Sampled:
    """Mirrored along an axis, with the signs that `mirror_signs` gives its channels."""
    mesh = function.mesh
    index = mesh.domain.names.index(name)
    signs = mirror_signs(space, name, negate=negate)
    if isinstance(mesh, PointSet):
        function = Sampled(function.values, _mirrored_points(mesh, index), function.mask)
    else:
        turn = _mirror_turn(mesh, index)
        function = _each_array(
            function, lambda array: jnp.roll(jnp.flip(array, index + 1), turn, index + 1)
        )
    return _with_signs(function, signs)


def negated(function: Sampled, space: Field) -> Sampled:
    """With the other sign in each channel that is no coefficient."""
    return _with_signs(function, negation_signs(space))


def scalars_negated(function: Sampled, space: Field) -> Sampled:
    """`negated`, in the channels that are no components of a vector or a tensor."""
    along = directions(space)
    signs = [1 if channel in along else sign for channel, sign in enumerate(negation_signs(space))]
    return _with_signs(function, signs)


def _with_signs(function: Sampled, signs: Sequence[int]) -> Sampled:
    factors = jnp.asarray(signs, function.values.dtype).reshape(-1, *[1] * len(function.mesh.shape))
    return function.with_values(factors * function.values)


def shifted(pair: Pair, direction: Sequence[int], chance: Array, stops: int | None = None) -> Pair:
    """Moved along a closed line by about the share `chance` of it: whole cells on both grids.

    Args:
        pair: Two functions on grids.
        direction: How often the line goes round each axis.
        chance: From 0 to 1.
        stops: If given, the share is a multiple of one over this.
    """
    turns = {index: count for index, count in enumerate(direction) if count}
    stops = math.gcd(stops or 0, *(_cells(side, index) for side in pair for index in turns))
    stop = (chance * stops).astype(jnp.int32)

    def moved(function: Sampled) -> Sampled:
        for index, count in turns.items():
            distance = stop * count * (_cells(function, index) // stops)
            function = _rolled(function, index, -distance)
        return function

    return moved(pair[0]), moved(pair[1])


def are_whole_cells(function: Sampled, shares: Sequence[float]) -> bool:
    """Whether each share of an axis's length is a whole number of its cells."""
    distances = [share * _cells(function, index) for index, share in enumerate(shares) if share]
    return all(abs(distance - round(distance)) <= 1e-6 for distance in distances)


def shifted_by(function: Sampled, shares: Sequence[float]) -> Sampled:
    """Moved up each periodic axis by a share of its length, which must be whole cells."""
    for index, share in enumerate(shares):
        if share:
            function = _rolled(function, index, round(share * _cells(function, index)))
    return function


def _cells(function: Sampled, index: int) -> int:
    axis, points = function.grid.axes[index]
    if function.grid.is_stretched(index):
        raise _refusal(f"shift needs evenly spaced points on {axis.name}, found a stretched grid")
    return axis.cells(points)


def _rolled(function: Sampled, index: int, distance: Array | int) -> Sampled:
    """Moved up a periodic axis by so many cells. A repeated end stays a copy of the first point."""
    nodes = jnp.arange(function.grid.shape[index], dtype=jnp.int32)
    nodes = (nodes - distance) % _cells(function, index)
    return _each_array(function, lambda array: array.take(nodes, index + 1, mode="clip"))


def _mirrored_points(points: PointSet, index: int) -> PointSet:
    """The mirror images of traced points, in the middle of an axis."""
    axis = points.domain.axes[index]
    mirrored = axis.lower + axis.upper - points.coordinates[index]
    return replace(points, coordinates=points.coordinates.at[index].set(mirrored))


def with_traced_points(function: Sampled) -> Sampled:
    """With any fixed points made traced, as points that a symmetry has moved are."""
    if not isinstance(function.mesh, PointSet):
        return function
    mesh = replace(function.mesh, is_fixed=False).on_device()
    return Sampled(function.values, mesh, function.mask)


def _mirror_turn(grid: Grid, index: int) -> int:
    """How far the reversed points must be rolled to stand at the mirror images of the points."""
    fractions = grid.fractions_along(index)
    if _coincide(1 - fractions[::-1], fractions):
        return 0
    axis = grid.domain.axes[index]
    # On a periodic axis, a point at the lower end is its own image.
    if axis.periodic and _coincide(np.roll(1 - fractions[::-1], 1) % 1, fractions):
        return 1
    raise _refusal(f"reflect needs points on {axis.name} that are their own mirror image")


def _coincide(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two lines of points agree, to a small share of the least spacing."""
    return bool(np.abs(first - second).max() < 1e-3 * np.diff(second).min())


def _each_array(function: Sampled, move: Callable[[Array], Array]) -> Sampled:
    """Move the values, and any mask with them."""
    mask = None if function.mask is None else move(function.mask)
    return Sampled(move(function.values), function.mesh, mask)


def _refusal(message: str) -> BanachError:
    return BanachError(message, hint="leave this symmetry out", key=("data", "symmetries"))
