"""Fronts that move at a constant speed: for H = c|p|, u is the least of u₀ over a ball."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from banach.geometry import Floats

_ZOOMS = 14
_AT_ONCE = 2**16


def constant_speed(
    energy: Callable[[Floats, Floats, Floats], Floats], places: Floats
) -> float | None:
    """The c for which H = c|p| at these `places`, or None if there is none.

    Args:
        energy: H from positions, momenta and shares of the time.
        places: Positions, of shape (dimension, place).
    """
    rng = np.random.default_rng(0)
    p = rng.standard_normal(places.shape) * 10 ** rng.uniform(-6, 6, places.shape[1])
    speeds = energy(places, p, rng.random(places.shape[1:])) / np.linalg.norm(p, axis=0)
    return float(speeds[0]) if np.ptp(speeds) <= 1e-12 * abs(speeds[0]) else None


def lattice_size(radius: float, spacings: Floats) -> int:
    """How many points `least_in_ball` first tries in each ball."""
    return math.prod(len(line) for line in _lines(radius, spacings))


def least_in_ball(
    function: Callable[[Floats], Floats], centres: Floats, radius: float, spacings: Floats
) -> Floats:
    """The least of a function within `radius` of each of the centres, of shape (dimension, count).

    Each ball is covered by a lattice with these `spacings`, which then closes in on its lowest
    point.
    """
    dimension = len(centres)
    lines = _lines(radius, spacings)
    steps = np.array([[line[1] - line[0]] for line in lines])
    lattice = np.array(np.meshgrid(*lines)).reshape(dimension, -1)
    window = np.array(list(itertools.product(np.linspace(-1, 1, 5), repeat=dimension))).T

    def lowest(near: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        offsets = offsets * (radius / np.maximum(np.linalg.norm(offsets, axis=0), radius))
        values = function(near[:, :, None] + offsets)
        best = np.take_along_axis(offsets, values.argmin(axis=1)[None, :, None], 2)
        return values.min(axis=1), best

    results = []
    for near in np.array_split(centres, 1 + centres.shape[1] * window.shape[1] // _AT_ONCE, 1):
        parts = np.array_split(
            near, min(1 + near.shape[1] * lattice.shape[1] // _AT_ONCE, near.shape[1]), 1
        )
        best = np.concatenate([lowest(part, lattice[:, None])[1] for part in parts], axis=1)
        for zoom in range(_ZOOMS):
            values, best = lowest(near, best + (steps * window / 2**zoom)[:, None])
        results.append(values)
    return np.concatenate(results)


def _lines(radius: float, spacings: Floats) -> list[Floats]:
    return [np.linspace(-radius, radius, max(17, math.ceil(2 * radius / h) + 1)) for h in spacings]
