"""Aims each branch's characteristic at its target, and keeps the least value."""

import numpy as np
from numpy.typing import NDArray

from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.truth.branches import Branches
from banach_plugins.hamilton_jacobi.truth.system import System
from banach_plugins.hamilton_jacobi.truth.trigonometric import Trigonometric

#: Cheap integration finds the labels, and accurate integration then confirms them.
ROUGH = 1e-9
_ACCURATE = 3e-14
#: As a share of the box. The error in the value is of the order of its square.
_MAX_MISS = 5e-8
_MAX_SHOTS = 40
#: A label that strays this many cells from its guess may have found another branch.
_MAX_STRAY = 3


def start_at(initial: Trigonometric, labels: Floats) -> Floats:
    """The state (s, ∇u₀, u₀) at labels of shape (dimension, count)."""
    slopes = [initial.derivative(axis).at(labels) for axis in range(len(labels))]
    return np.vstack([labels, *slopes, initial.at(labels)])


def least_values(
    system: System,
    initial: Trigonometric,
    branches: Branches,
    *,
    targets: int,
    cell: float,
    momentum_step: float,
) -> Floats | None:
    """The least value over the branches at each target, or None if one that matters is not found.

    Broyden's method moves each label. A characteristic that misses its goal by m gives the value
    z + r·m, since ∇u = r.

    Args:
        system: The equations.
        initial: The initial data.
        branches: The guesses.
        targets: The number of targets.
        cell: The spacing of the labels that the guesses came from.
        momentum_step: The largest change in a final momentum between two of those labels.
    """
    label = branches.label.copy()
    inverse = branches.inverse_jacobian.copy()
    miss = np.zeros_like(label)
    value = np.zeros(len(label))
    contending = np.ones(len(label), bool)

    def shoot(chosen: NDArray[np.intp], tolerance: float) -> None:
        end, _ = system.advance(start_at(initial, label[chosen].T), 1, tolerance)
        position, momentum = np.split(end[:-1], 2)
        miss[chosen] = branches.goal[chosen] - position.T
        value[chosen] = end[-1] + np.sum(momentum.T * miss[chosen], axis=1)

    def least(values: Floats) -> Floats:
        result = np.full(targets, np.inf)
        np.minimum.at(result, branches.target[contending], values[contending])
        return result

    for tolerance in (ROUGH, _ACCURATE):
        shoot(np.flatnonzero(contending), tolerance)
        for _ in range(_MAX_SHOTS):
            # Near a fold a guess may have no root at all, but there it is far from the lowest.
            doubt = 2 * _MAX_STRAY * momentum_step * np.abs(miss).sum(axis=1)
            doubt += 100 * ROUGH * momentum_step / cell
            contending &= value - doubt <= least(value + doubt)[branches.target]
            astray = np.flatnonzero(contending & (np.abs(miss).max(axis=1) > _MAX_MISS))
            if len(astray) == 0:
                break
            step = np.einsum("nij,nj->ni", inverse[astray], miss[astray])
            step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / cell)
            label[astray] += step
            if np.abs(label - branches.label).max() > _MAX_STRAY * cell:
                return None
            missed = miss[astray]
            shoot(astray, tolerance)
            inverse[astray] = _broyden_update(inverse[astray], step, missed - miss[astray])
        else:
            return None
    values = least(value)
    return values if np.isfinite(values).all() else None


def _broyden_update(inverse: Floats, step: Floats, moved: Floats) -> Floats:
    """Inverse Jacobians that agree with the news that a `step` in the label `moved` the end."""
    predicted = np.einsum("nij,nj->ni", inverse, moved)
    row = np.einsum("ni,nij->nj", step, inverse)
    scale = np.sum(step * predicted, axis=1)
    scale = np.where(scale == 0, np.inf, scale)
    return np.asarray(inverse + np.einsum("ni,nj->nij", (step - predicted) / scale[:, None], row))
