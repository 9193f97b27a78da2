"""Measures the part of a Hamiltonian that falls between the particles, and so goes unseen."""

from functools import lru_cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach import Grid, Sampled
from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.analysis.sharp_places import energies, sharp_places
from banach_plugins.hamilton_jacobi.dynamics import energy, energy_gradients
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import positions_in, unpack

_NODES = 8
#: Momenta of every size are tried, since their units are not known before an input is.
_MOMENTA = (0.0, *(0.7 * (-10.0) ** power for power in range(-12, 13, 3)))
#: A place is a suspect if the particles miss this share of the variation of H over the box.
_SUSPECT = 1e-4
_SUSPECTS_PER_MOMENTUM = 8
_MOMENTUM_PROBES = 16384


class _Stencils(NamedTuple):
    """Weighted sums of H, each of which is H at a place less its interpolant along one axis."""

    #: Of shape (dimension, stencil, 1 + nodes): the place, then the nodes.
    positions: Floats
    #: Of shape (stencil, 1 + nodes).
    weights: Floats


def unseen_energy(
    equation: Equation, labels: Grid, momenta: Float[Array, "dim momenta"]
) -> Float[Array, ""]:
    """The largest gap between H and its interpolant from the labels, at any of `momenta`.

    By the comparison principle, a gap δ changes the solution by at most δ × time.
    """
    positions, weights = _suspects(equation, labels)
    q = jnp.asarray(positions, momenta.dtype)[:, None]
    q, p = jnp.broadcast_arrays(q, momenta[:, :, None, None])
    values = energy(equation, q, p)
    gaps = jnp.sum((values - values[..., :1]) * weights.astype(momenta.dtype), axis=-1)
    rounding = 100 * float(np.finfo(momenta.dtype).eps) * jnp.abs(values).max(axis=-1)
    return jnp.nanmax(jnp.abs(gaps) - rounding, initial=0)


def is_always_resolved(equation: Equation, labels: Grid) -> bool:
    """Whether the labels resolve how H varies over the box, so that no input needs a check."""
    return len(_suspects(equation, labels).weights) == 0


def skips_momenta(equation: Equation, particles: Sampled) -> Bool[Array, ""]:
    """Whether a momentum between two neighbours' would travel over a cell from where they imply.

    This finds a narrow well or ripple in p, which only a Hamiltonian that is not convex can have.
    """
    q, p, _ = unpack(particles.values)
    grid, rng = particles.grid, np.random.default_rng(0)
    here = rng.integers(0, grid.shape, (_MOMENTUM_PROBES, len(q)))
    there = (here + rng.integers(0, 2, here.shape) if len(q) > 1 else here + 1) % grid.shape
    share = rng.random(_MOMENTUM_PROBES).astype(q.dtype)
    place, first, second = q[:, *here.T], p[:, *here.T], p[:, *there.T]

    def speed(momentum: Array) -> Array:
        return energy_gradients(equation, place, momentum)[1]

    implied = (1 - share) * speed(first) + share * speed(second)
    gap = jnp.abs(speed((1 - share) * first + share * second) - implied)
    spacing = np.array([[axis.length / count] for axis, count in grid.axes], q.dtype)
    return jnp.any(equation.time * gap > spacing)


@lru_cache(maxsize=32)
def _suspects(equation: Equation, labels: Grid) -> _Stencils:
    """The stencils at which the labels miss the most of H, if they miss anything."""
    positions, weights = _stencils(sharp_places(equation), labels)
    direction = np.sqrt(1 + np.arange(len(labels.shape)))
    suspects: set[int] = set()
    for momentum in _MOMENTA:
        values = energies(equation, positions, momentum * direction)
        finite = values[np.isfinite(values)]
        if len(finite) == 0:
            continue
        with np.errstate(all="ignore"):
            gaps = np.nan_to_num(np.abs(np.sum(values * weights, axis=1)))
        allowed = _SUSPECT * np.ptp(finite) + 1000 * np.finfo(float).eps * np.abs(finite).max()
        worst = np.argsort(gaps)[-_SUSPECTS_PER_MOMENTUM:]
        suspects.update(worst[gaps[worst] > allowed].tolist())
    chosen = sorted(suspects)
    return _Stencils(positions[:, chosen], weights[chosen])


def _stencils(places: Floats, labels: Grid) -> _Stencils:
    """A stencil for each axis through each of `places`, which are fractions of the box."""
    offsets = np.arange(_NODES) - (_NODES // 2 - 1)
    fractions, weights = [], []
    for axis, count in enumerate(labels.shape):
        cell, within = np.divmod(places[axis] * count, 1)
        points = np.repeat(places[:, :, None], 1 + _NODES, axis=2)
        points[axis, :, 1:] = (cell[:, None] + offsets) % count / count
        # Particles leave the box, so a well must also be there in the next period.
        points[axis, ::2, 0] += 1
        lagrange = []
        for offset in offsets:
            others = offsets[offsets != offset]
            lagrange.append(np.prod((within[:, None] - others) / (offset - others), axis=1))
        fractions.append(points)
        weights.append(np.column_stack([-np.ones_like(within), *lagrange]))
    positions = positions_in(labels.domain, np.concatenate(fractions, axis=1))
    return _Stencils(positions, np.concatenate(weights))
