"""One step of the scheme: WENO slopes, a Lax–Friedrichs Hamiltonian and Runge–Kutta in time.

High order alone can settle on a wrong kink if H is not convex. So the rate of u is kept within
O(√h) of that of the monotone first-order scheme. Such a filtered scheme converges to the viscosity
solution, and keeps its order where u is smooth.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from banach import Grid
from banach_plugins.hamilton_jacobi.equation import Equation, Wall
from banach_plugins.hamilton_jacobi.grid.weno import Slopes, cell_slopes, fifth_order, first_order

Values = Float[Array, "*shape"]
#: The least and the greatest slope along each axis.
SlopeRange = Float[Array, "2 dim"]

#: The momenta on each axis at which speeds are sampled, by dimension.
_MOMENTA = {1: 33, 2: 9, 3: 4}
#: How far the rate may be from the monotone one, in units of speed × range of slopes × √(h/L).
_FILTER = 3.0
#: Each stage's share of the step's first values, and the share of the step at which it starts.
_KEPT, _BEGUN = (0, 3 / 4, 1 / 3), (0, 1, 1 / 2)


@final
@dataclass(frozen=True)
class Scheme:
    """The discrete form of an equation.

    Attributes:
        equation: The equation.
        grid: An even grid with nodes on every end that is not periodic. It may reach beyond the
            equation's box.
    """

    equation: Equation
    grid: Grid

    @property
    def spacings(self) -> list[float]:
        return [axis.length / axis.cells(points) for axis, points in self.grid.axes]

    def slopes(self, values: Values) -> list[Array]:
        """The `cell_slopes` along each axis."""
        return [
            cell_slopes(values, index, self.spacings[index], axis.periodic)
            for index, axis in enumerate(self.grid.domain.axes)
        ]

    def slope_range(self, values: Values) -> SlopeRange:
        return jnp.array([[each.min(), each.max()] for each in self.slopes(values)]).T

    def velocity(self, momenta: list[Any], time: Any) -> list[Values]:
        """∇ₚH at each node, or 0 where H has no gradient."""
        momenta = [jnp.broadcast_to(each, self.grid.shape) for each in momenta]
        gradient = jax.grad(lambda at: self._energy(at, time).sum())(momenta)
        return [jnp.where(jnp.isfinite(each), each, 0) for each in gradient]

    def top_speeds(self, allowed: SlopeRange, times: Float[Array, " time"]) -> list[Values]:
        """For each axis and node, the largest |∂H/∂p| over the `allowed` momenta and the times."""
        lower, upper = allowed
        # Zero joins the even samples, since a norm is steepest along the axes.
        even = jnp.linspace(lower, upper, _MOMENTA[len(lower)])
        lines = jnp.concatenate([even, jnp.clip(0.0, lower, upper)[None]]).T
        samples = jnp.stack([each.ravel() for each in jnp.meshgrid(*lines, times)], axis=1)

        def include(speeds: list[Values], sample: Array) -> tuple[list[Values], None]:
            velocity = self.velocity(list(sample[:-1]), sample[-1])
            return list(map(jnp.maximum, speeds, map(jnp.abs, velocity))), None

        return jax.lax.scan(include, [jnp.zeros(self.grid.shape)] * len(lower), samples)[0]

    def step(
        self, values: Values, time: Array, length: Array, speeds: list[Values], allowed: SlopeRange
    ) -> Values:
        """The values after one step of the third-order method that preserves monotonicity."""

        def stage(current: Values, shares: Array) -> tuple[Values, None]:
            kept, begun = shares
            moved = current + length * self._rate(current, time + begun * length, speeds, allowed)
            moved = kept * values + (1 - kept) * moved
            reached = time + (1 - kept) * (begun + 1) * length
            for wall in self.equation.walls:
                moved = self._with_wall(moved, wall, reached)
            return moved, None

        return jax.lax.scan(stage, values, jnp.array([_KEPT, _BEGUN]).T)[0]

    def is_at_end(self, index: int, outward: int) -> Bool[np.ndarray, "..."]:
        """Whether each node is at the lower (−1) or upper (1) end of an axis. It broadcasts."""
        last = self.grid.shape[index] - 1
        return np.asarray(self._along(index, np.arange(last + 1) == (last if outward > 0 else 0)))

    def _rate(
        self, values: Values, time: Array, speeds: list[Values], allowed: SlopeRange
    ) -> Values:
        slopes = self.slopes(values)
        lengths = np.array([axis.length for axis in self.grid.domain.axes])
        # The steepest axis sets the unit of all, so that a flat one counts as smooth.
        largest = jnp.max(jnp.abs(allowed) * lengths) / lengths
        largest = jnp.where(largest > 0, largest, 1)
        monotone = [first_order(each, index) for index, each in enumerate(slopes)]
        accurate = [fifth_order(each, index, largest[index]) for index, each in enumerate(slopes)]
        safe, rate = (self._lax_friedrichs(each, time, speeds) for each in (monotone, accurate))
        leeway = sum(
            _FILTER / math.sqrt(points) * (upper - lower) * speed
            for points, lower, upper, speed in zip(self.grid.shape, *allowed, speeds, strict=True)
        )
        return jnp.clip(rate, safe - leeway, safe + leeway)

    def _lax_friedrichs(self, slopes: list[Slopes], time: Array, speeds: list[Values]) -> Values:
        viscosity = [
            speed * (each.right - each.left) / 2 for speed, each in zip(speeds, slopes, strict=True)
        ]
        return reduce(jnp.add, viscosity) - self._energy([each.mean for each in slopes], time)

    def _with_wall(self, values: Values, wall: Wall, time: Array) -> Values:
        """The values with the wall's, except where characteristics leave with either value."""
        given = self.equation.wall_value(wall, self._positions, jnp, time)
        imposed = jnp.where(self.is_at_end(wall.axis, wall.outward), given, values)
        leaves = jnp.array(True)
        for candidate in (values, imposed):
            momenta = [
                first_order(each, index).mean for index, each in enumerate(self.slopes(candidate))
            ]
            leaves &= wall.outward * self.velocity(momenta, time)[wall.axis] > 0
        return jnp.where(leaves, values, imposed)

    def _energy(self, momenta: list[Array], time: Any) -> Values:
        energy = self.equation.energy(self._positions, momenta, jnp, time)
        return jnp.asarray(jnp.zeros(self.grid.shape) + energy)

    @property
    def _positions(self) -> list[Array]:
        """The nodes' coordinates, each along its own axis, so that H's terms in q stay small."""
        return [
            jnp.asarray(self._along(index, self.grid.coordinates_along(index)))
            for index in range(len(self.grid.shape))
        ]

    def _along(self, index: int, line: Any) -> Any:
        return line.reshape([-1 if axis == index else 1 for axis in range(len(self.grid.shape))])
