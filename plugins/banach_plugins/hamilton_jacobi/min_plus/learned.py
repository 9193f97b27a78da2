"""Paths from a learned flow, which runs forward, and so must be aimed at each end."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, final

import numpy as np

from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.min_plus.paths import Flow, Paths, Vector

_MOST_SHOTS = 30
#: As a share of the box. The error in the cost is of the order of its square.
_MOST_MISS = 1e-4


@final
@dataclass(frozen=True)
class Learned(Flow):
    """Selects a path by its momentum at the start, and moves the start until it hits the end.

    Attributes:
        advance: Moves states (q, p, z), of shape (2 × dimension + 1, count), by one step.
        steps: How many of those make up the equation's time.
        lengths: Of the box's axes.
        limit: The largest momentum that was learnt.
        sign: That of the equation's `ConvexForm`.
    """

    advance: Callable[[Floats], Floats]
    steps: int
    lengths: Floats
    limit: float = field()
    sign: float = 1.0

    @property
    def work(self) -> int:
        return 20

    def paths(self, end: Vector, momentum: Vector, t: Any) -> Paths:
        both = np.array(np.broadcast_arrays(*end, *momentum))
        goal, first = np.split(both.reshape(len(both), -1), 2)
        start, last = goal.copy(), np.zeros_like(first)
        cost = np.full(goal.shape[1], np.inf)
        astray = np.arange(goal.shape[1])
        for _ in range(_MOST_SHOTS):
            state = np.vstack([start[:, astray], self.sign * first[:, astray], 0 * astray])
            moved = self.advance(state)
            q, p = np.split(moved[:-1], 2)
            miss = goal[:, astray] - q
            hit = np.all(np.abs(miss) <= _MOST_MISS * self.lengths[:, None], axis=0)
            # The action's gradient is the momentum at the end, and minus that at the start.
            action = self.sign * (moved[-1] + np.sum(p * miss, axis=0))
            action -= np.sum(first[:, astray] * miss, axis=0)
            cost[astray[hit]] = action[hit]
            start[:, astray] += miss
            last[:, astray] = self.sign * p
            astray = astray[~hit]
            if len(astray) == 0:
                break
        shape = (len(goal), *both.shape[1:])
        return Paths(start.reshape(shape), momentum, last.reshape(shape), cost.reshape(shape[1:]))
