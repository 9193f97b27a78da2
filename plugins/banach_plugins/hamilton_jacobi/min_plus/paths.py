"""Characteristics that are followed back from where they end.

A vector here is a list with one array for each axis. The arrays need only broadcast together, so
what does not depend on the position is computed once for all positions.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, final

import numpy as np

from banach import RefusalError
from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.min_plus.duals import Dual
from banach_plugins.hamilton_jacobi.min_plus.recording import Recording

Vector: TypeAlias = Sequence[Any] | Floats


@final
@dataclass(frozen=True)
class ConvexForm:
    """The equation for sign × u, whose Hamiltonian sign × H(q, sign × p) is convex in p.

    Attributes:
        equation: The equation for u.
        sign: 1 if its H is convex, and −1 if it is concave.
    """

    equation: Equation
    sign: float

    @property
    def depends_on_position(self) -> bool:
        return not self._sharp_rates.used.isdisjoint(range(self.equation.domain.dimension))

    @cached_property
    def has_straight_paths(self) -> bool:
        return not (self.depends_on_position or self.equation.depends_on_time)

    def rates(self, state: Vector, t: Any, softness: Vector = ()) -> list[Any]:
        """The rates of q, of p and of the action p·q′ − H, for a state that starts with q and p."""
        recording = self._soft_rates if len(softness) else self._sharp_rates
        return recording(*state[: 2 * self.equation.domain.dimension], t, *softness)

    @cached_property
    def _sharp_rates(self) -> Recording:
        return Recording(self._differentiated, 2 * self.equation.domain.dimension + 1)

    @cached_property
    def _soft_rates(self) -> Recording:
        return Recording(self._differentiated, 3 * self.equation.domain.dimension + 1)

    def _differentiated(self, arguments: list[Any]) -> list[Any]:
        """The rates, from q, p, t and the softness on each axis, if there is any."""
        dimension = self.equation.domain.dimension
        phase, t = arguments[: 2 * dimension], arguments[2 * dimension]
        softness = dict(enumerate(arguments[2 * dimension + 1 :], dimension))
        duals = [Dual(value, {index: 1.0}, softness) for index, value in enumerate(phase)]
        q, p = duals[:dimension], duals[dimension:]
        try:
            if self.sign > 0:
                energy = self.equation.energy(q, p, np, t)
            else:
                energy = -self.equation.energy(q, [-each for each in p], np, t)
        except (TypeError, ValueError, AttributeError) as error:
            raise RefusalError(
                "the Hamiltonian uses an operation that cannot be differentiated in NumPy",
                hint="write it with arithmetic and the elementary functions of `library`",
            ) from error
        if not isinstance(energy, Dual):
            energy = Dual(energy, {}, softness)
        velocity = [energy.slopes.get(dimension + axis, 0.0) for axis in range(dimension)]
        force = [-energy.slopes.get(axis, 0.0) for axis in range(dimension)]
        action = -energy.value
        for momentum, speed in zip(phase[dimension:], velocity, strict=True):
            action = action + momentum * speed
        return [*velocity, *force, action]


class Paths(NamedTuple):
    """Paths over one step of time."""

    #: Where each starts, of shape (dimension, ...).
    start: Floats
    start_momentum: Vector
    end_momentum: Vector
    #: The action, plus the wall's value for a path that starts on one.
    cost: Any
    #: Whether it starts on a wall during the step, so that the earlier solution does not count.
    from_wall: Any = False


class Flow(ABC):
    """Gives the paths that end at given points after one step of time."""

    #: The largest momentum that may select a path.
    limit: float = math.inf

    @abstractmethod
    def paths(self, end: Vector, momentum: Vector, t: Any) -> Paths:
        """One path for each pair of an end at the time `t` and a momentum that selects it."""

    @property
    @abstractmethod
    def work(self) -> int:
        """What one path costs, in evaluations of H."""


@final
@dataclass(frozen=True)
class Integrated(Flow):
    """Integrates back from the end and its momentum, by the classical Runge–Kutta method.

    Attributes:
        form: The equation.
        duration: The length of the step.
        substeps: The Runge–Kutta steps in it.
        softness: For each axis, the momentum within which a corner of H is softened.
    """

    form: ConvexForm
    duration: float
    substeps: int
    softness: tuple[float, ...] = ()

    @property
    def work(self) -> int:
        return 1 if self.form.has_straight_paths else 4 * self.substeps

    def paths(self, end: Vector, momentum: Vector, t: Any) -> Paths:
        dimension = len(end)
        count = 1 if self.form.has_straight_paths else self.substeps
        length = self.duration / count
        # The last entry is the action gathered since the end, which is negative going back.
        state = [*end, *momentum, 0.0]
        wall_cost: Any = np.nan
        for done in range(count):
            earlier = self._step_back(state, t - done * length, length)
            if self.form.equation.walls:
                crossing = self._cost_from_walls(state, earlier, t - done * length, length)
                wall_cost = np.where(np.isnan(wall_cost), crossing, wall_cost)
            state = earlier
        start = np.array(np.broadcast_arrays(*state[:dimension], *momentum)[:dimension])
        if not self.form.equation.walls:
            return Paths(start, state[dimension:-1], momentum, -state[-1])
        from_wall = ~np.isnan(wall_cost)
        cost = np.where(from_wall, wall_cost, -state[-1])
        return Paths(start, state[dimension:-1], momentum, cost, from_wall)

    def _step_back(self, state: list[Any], t: float, length: float) -> list[Any]:
        def moved(rates: list[Any], share: float) -> list[Any]:
            return [now - (share * length) * rate for now, rate in zip(state, rates, strict=False)]

        first = self.form.rates(state, t, self.softness)
        if self.form.has_straight_paths:
            return moved(first, 1)
        # No rate depends on the action, so the stages leave it out.
        second = self.form.rates(moved(first[:-1], 1 / 2), t - length / 2, self.softness)
        third = self.form.rates(moved(second[:-1], 1 / 2), t - length / 2, self.softness)
        fourth = self.form.rates(moved(third[:-1], 1), t - length, self.softness)
        stages = zip(first, second, third, fourth, strict=True)
        return moved([a + d + 2 * (b + c) for a, b, c, d in stages], 1 / 6)

    def _cost_from_walls(
        self, later: list[Any], earlier: list[Any], t: float, length: float
    ) -> Any:
        """The cost of a path that starts on the first wall that this substep crosses, or NaN."""
        equation = self.form.equation
        first, cost = np.array(np.inf), np.array(np.nan)
        for wall in equation.walls:
            beyond = wall.outward * (earlier[wall.axis] - wall.position)
            inside = np.maximum(wall.outward * (wall.position - later[wall.axis]), 0)
            share = np.where(beyond > 0, inside / (inside + beyond), np.inf)
            at_wall = [a + share * (b - a) for a, b in zip(later, earlier, strict=True)]
            position = at_wall[: equation.domain.dimension]
            given = self.form.sign * equation.wall_value(wall, position, np, t - share * length)
            cost = np.where(share < first, given - at_wall[-1], cost)
            first = np.minimum(first, share)
        return cost
