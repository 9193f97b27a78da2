"""The conditions under which characteristics from a grid of labels give the viscosity solution.

States here have shape (2 × dimension + 1, n, ..., n), for the labels j / n.
"""

import numpy as np
from scipy.ndimage import map_coordinates

from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.truth.shooting import ROUGH
from banach_plugins.hamilton_jacobi.truth.system import System

_PROBES = 8192
_ROUNDING = 1000 * np.finfo(float).eps
#: The share of the variation of H over the box that may fall between the labels.
_MAX_UNSEEN = 1e-4
#: A change in u below this share of its range is beyond the reference's own accuracy.
_NEGLIGIBLE = 1e-11
_LEAST_SLICES = 32


def is_smooth(displacement: Floats) -> bool:
    """Whether the fourth differences of the positions are under one cell."""
    count = displacement.shape[1]
    for axis in range(1, displacement.ndim):
        wrapped = np.take(displacement, np.arange(count + 4), axis, mode="wrap")
        if count * np.abs(np.diff(wrapped, 4, axis)).max() > 1:
            return False
    return True


def resolves_positions(system: System, start: Floats, places: Floats) -> bool:
    """Whether a spline through H at the labels gives H at `places`, of shape (dimension, place)."""
    labels, momenta = np.split(start[:-1].reshape(len(start) - 1, -1), 2)
    largest = momenta[:, [np.abs(momenta).sum(axis=0).argmax()]]
    # The last momentum matters for data that start at rest.
    pushed = np.full_like(largest, np.ptp(system.action_rate(places, largest)))
    # Particles leave the box, so H is read a period further on at every other place.
    moved = places + np.arange(places.shape[1]) % 2
    for momentum in (0 * largest, largest, pushed):
        known = system.action_rate(labels, momentum).reshape(start.shape[1:])
        exact = system.action_rate(moved, momentum)
        if not np.isfinite(known).all():
            continue
        spline = map_coordinates(known, places * len(known), order=5, mode="grid-wrap")
        allowed = _MAX_UNSEEN * np.ptp(known) + _ROUNDING * np.abs(known).max()
        if np.abs(spline - exact).max() > allowed + _NEGLIGIBLE * np.ptp(start[-1]):
            return False
    return True


def resolves_momenta(system: System, state: Floats) -> bool:
    """Whether H is near to a parabola from each particle's momentum to its neighbour's."""
    rng = np.random.default_rng(0)
    s, r = np.split(state[:-1], 2)
    here = rng.integers(0, s.shape[1], (len(s), 2 * _PROBES))
    there = (here + np.eye(len(s), dtype=int)[:, rng.integers(0, len(s), 2 * _PROBES)]) % s.shape[1]
    shares = (np.arange(4)[:, None] + rng.random(2 * _PROBES)) / 4
    gap = r[:, *there] - r[:, *here]
    energies = np.array([system.action_rate(s[:, *here], r[:, *here] + t * gap) for t in shares])
    allowed = 10 * _MAX_UNSEEN * np.ptp(state[-1]) + _ROUNDING * np.abs(energies).max()
    return not np.abs(np.diff(energies, 3, axis=0)).max() > allowed


def is_convex(system: System, reach: Floats, places: Floats) -> bool:
    """Whether H lies below its chords, for momenta up to `reach` on each axis."""
    rng = np.random.default_rng(0)
    shape = (len(reach), _PROBES)
    s = rng.choice(places, _PROBES, axis=1)
    middle = reach[:, None] * rng.uniform(-1, 1, shape)
    lengths = 10 ** rng.uniform(-3, 0, _PROBES) * rng.uniform(-1, 1, shape)
    # Some chords keep to one axis or plane, where a weak concave term is not outweighed.
    half_chord = np.where(rng.random(shape) < 0.7, lengths, 0) * (reach[:, None] - np.abs(middle))
    energies = np.array([system.action_rate(s, middle + side * half_chord) for side in (-1, 0, 1)])
    bend = np.diff(energies, 2, axis=0)[0]
    size = np.abs(energies).max(axis=0)
    typical = np.median(np.nan_to_num(size))
    return not np.any(bend < -_ROUNDING * (size + typical))


def ever_crosses(system: System, start: Floats, steps: int) -> bool:
    """Whether the flow folds at any time. It is examined several times for each of its `steps`."""
    dimension, count = system.dimension, start.shape[1]
    slices = max(_LEAST_SLICES, 4 * steps)
    state = start
    for _ in range(slices):
        moved, _ = system.advance(state.reshape(len(state), -1), 1 / slices, ROUGH)
        state = moved.reshape(start.shape)
        displacement = state[:dimension] - start[:dimension]
        slopes = []
        for axis in range(1, dimension + 1):
            near = np.roll(displacement, -1, axis) - np.roll(displacement, 1, axis)
            far = np.roll(displacement, -2, axis) - np.roll(displacement, 2, axis)
            slopes.append(count * (8 * near - far) / 12)
        jacobian = np.moveaxis(np.array(slopes), (0, 1), (-1, -2)) + np.eye(dimension)
        if np.linalg.det(jacobian).min() <= 0:
            return True
    return False
