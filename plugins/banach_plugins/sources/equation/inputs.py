"""The inputs as functions that the solver can evaluate at its own nodes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.interpolate import make_interp_spline

from banach import Grid
from banach.geometry import Floats
from banach.physics import (
    Condition,
    Coordinate,
    Derivative,
    Input,
    Physics,
    Term,
    derivative,
    evaluate,
    walk,
)
from banach.spaces import Axis, Domain
from banach_plugins.measures.random_fields import GridFunction

#: Samples with no more values than this are taken as materials, with jumps between them.
_MOST_MATERIALS = 4


def on_grid(inputs: Sequence[GridFunction], grid: Grid) -> Floats:
    """The values of some channels, of shape (channel, *grid.shape)."""
    positions = [grid.coordinates_along(index) for index in range(len(grid.shape))]
    return np.stack([function(positions) for function in inputs])


def through_samples(values: Floats, grid: Grid) -> GridFunction:
    """One channel between its samples: a quintic spline, or the nearest sample if it has jumps."""
    has_jumps = len(np.unique(values)) <= min(_MOST_MATERIALS, values.size // 4)

    def function(positions: Sequence[Floats]) -> Floats:
        result = np.asarray(values, float)
        for index, (axis, line) in enumerate(zip(grid.domain.axes, positions, strict=True)):
            known = grid.coordinates_along(index)
            if axis.periodic:
                line = known[0] + (line - known[0]) % axis.length
                # The first point closes the period, in place of any last one that repeats it.
                distinct = np.flatnonzero(known < known[0] + (1 - 1e-9) * axis.length)
                known = np.append(known[distinct], known[0] + axis.length)
                result = result.take(np.append(distinct, 0), index)
            if has_jumps:
                result = result.take(np.searchsorted((known[1:] + known[:-1]) / 2, line), index)
            else:
                degree = 5 if len(known) > 6 else 1
                ends: Literal["periodic"] | None = "periodic" if axis.periodic else None
                result = make_interp_spline(known, result, degree, bc_type=ends, axis=index)(line)
        return result

    return function


def meeting_at_corners(
    inputs: Sequence[GridFunction], physics: Physics, domain: Domain
) -> list[GridFunction]:
    """Drawn inputs, tilted so that those which give a face's values meet the faces beside it.

    A random initial state is not zero at a wall where `u = 0`, and the solution would have a jump.

    Args:
        inputs: The input's channels.
        physics: Has the conditions.
        domain: The output's domain.
    """
    inputs = list(inputs)
    for given, own, other, target in _corners(physics):
        inputs[given.channel] = _tilted(tuple(inputs), given, own, other, target, domain)
    return inputs


@lru_cache(maxsize=8)
def _corners(physics: Physics) -> list[tuple[Input, Condition, Condition, Term]]:
    """Each input that is a condition's value, with a condition beside it and what that asks."""
    corners = []
    for own in physics.conditions:
        given = own.value
        if not isinstance(given, Input) or own.axis in given.axes:
            continue
        for other in physics.conditions:
            is_beside = other.axis in given.axes and other.channel == own.channel
            if is_beside and other.value is not None and other.time_order == 0:
                target = derivative(other.value, *[str(own.axis)] * own.time_order)
                if not any(isinstance(term, Derivative) for term in walk(target)):
                    corners.append((given, own, other, target))
    return corners


def _tilted(
    inputs: Sequence[GridFunction],
    given: Input,
    own: Condition,
    other: Condition,
    target: Term,
    domain: Domain,
) -> GridFunction:
    """The input plus a linear function, which is zero on the face opposite `other`'s."""
    axes = {axis.name: axis for axis in domain.axes}
    across = axes[str(other.axis)]

    def function(positions: Sequence[Floats]) -> Floats:
        lines = dict(zip(given.axes, positions, strict=True))
        corner = lines | {str(c.axis): _end(axes[str(c.axis)], c.side) for c in (own, other)}
        on_corner = [corner[name] for name in given.axes]

        def value_of(leaf: Coordinate | Input) -> Floats:
            if isinstance(leaf, Input):
                return inputs[leaf.channel](on_corner)
            if leaf.axis in given.axes:
                return np.ix_(*on_corner)[given.axes.index(leaf.axis)]
            return corner.get(leaf.axis, _end(axes[leaf.axis], 0))

        gap = evaluate(target, value_of, np) - inputs[given.channel](on_corner)
        along = np.ix_(*positions)[given.axes.index(across.name)]
        share = 1 - np.abs(along - _end(across, other.side)) / across.length
        return np.asarray(inputs[given.channel](positions) + share * gap)

    return function


def _end(axis: Axis, side: int) -> Floats:
    return np.array([axis.upper if side else axis.lower])
