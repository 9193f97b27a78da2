"""Residuals on a grid, measured after an approximate inverse of the equations' linear part.

The residual is taken to each axis's modes, and divided by the size of the linear part on each
mode. That is near the inverse Laplacian for an elliptic equation, and near an integration in time
for an evolution. Each coefficient counts with its root mean square over the sample.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.optimize import linear_sum_assignment

from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid
from banach.geometry.sampled import Sampled
from banach.geometry.stencils import times_along
from banach.operator.discretisation import Discretisation, Network
from banach.physics.calculus import expanded, order
from banach.physics.system import Condition, Equation, Physics
from banach.physics.terms import Derivative, Output, Term
from banach.residuals.fields import Fields
from banach.residuals.modes import Modes, face_weights, gives_a_point, modes_along, spacing_at


class GridDiscretisation(Discretisation):
    """Residuals on grids. A kind of derivatives derives from it, and writes `matrix`.

    Attributes:
        physics: The equations and conditions.
    """

    def __init__(self, physics: Physics) -> None:
        self.physics = physics
        self._modes: dict[tuple[Grid, int], list[Modes]] = {}

    @abstractmethod
    def matrix(self, grid: Grid, index: int, order: int) -> Floats:
        """The derivative of an `order` above 0 along one axis, of shape (point, point)."""

    def derivative(self, term: Derivative, fields: Fields) -> Float[Array, "*shape"]:
        """A derivative's values on `fields.grid`. By default, `matrix` along each of its axes."""
        if order(term.operand) > 0:
            # Two first differences in a row would not see a zigzag from point to point.
            return fields(expanded(term))
        return self.differentiated(fields(term.operand), fields.grid, term.axes)

    def differentiated(self, values: Array, grid: Grid, axes: Sequence[str]) -> Array:
        """The derivative of values on a grid, once along each of the named `axes`."""
        for index, name in enumerate(grid.domain.names):
            if name in axes:
                # Without its offset, a constant has a derivative of exactly zero.
                values = values - jax.lax.stop_gradient(values.mean(axis=index, keepdims=True))
                values = times_along(self.matrix(grid, index, axes.count(name)), values, index)
        return values

    def lean(self, axis: str, order: int) -> int:
        """Which way a stencil should lean: to the only face with conditions, for an odd order."""
        sides = {each.side for each in self.physics.conditions if each.axis == axis}
        return 2 * sides.pop() - 1 if len(sides) == 1 and order % 2 else 0

    def residuals(
        self,
        function: Sampled,
        output: Sampled,
        scales: Float[Array, " channels"],
        *,
        own: Any = None,
        network: Network | None = None,
    ) -> dict[str, Array]:
        fields = Fields(function, output, self.derivative, network)
        residuals = {}
        for equation, channel in zip(self.physics.equations, self._channels(), strict=True):
            parts, measure = self._parts(equation, channel, fields, scales)
            residuals[equation.name] = measure(jnp.asarray(sum(parts.values())))
        return residuals

    def sizes(
        self,
        function: Sampled,
        output: Sampled,
        scales: Float[Array, " channels"],
        *,
        own: Any = None,
        network: Network | None = None,
    ) -> dict[str, Float[Array, ""]]:
        fields = Fields(function, output, self.derivative, network)
        sizes = {}
        for equation, channel in zip(self.physics.equations, self._channels(), strict=True):
            parts, measure = self._parts(equation, channel, fields, scales)
            for name, part in parts.items():
                size = jnp.sum(measure(part) ** 2)
                # An equation with no linear part at this output must not pass for solved.
                sizes[name] = jnp.where((size == 0) & (part != 0).any(), 1, size)
        for condition in self.physics.conditions:
            if gives_a_point(condition, fields.grid) and condition.value is not None:
                mismatch = output.values[condition.channel] - fields(condition.value)
                mismatch = mismatch * _inverse(scales[condition.channel])
                on_face = _on_face(mismatch, condition, fields.grid)
                sizes[condition.name] = jnp.sum(on_face**2 * output.weights)
        return sizes

    def _channels(self) -> list[int]:
        """The output channel that each equation decides: the one that it differentiates most."""

        def claim(equation: Equation, channel: int) -> int:
            in_time = order(equation.residual, self.physics.time, channel)
            return 10 * in_time + order(equation.residual, channel=channel)

        count = len(self.physics.outputs)
        claims = [[claim(each, at) for at in range(count)] for each in self.physics.equations]
        channels = linear_sum_assignment(np.array(claims) + np.eye(count) / 100, maximize=True)[1]
        return [int(channel) for channel in channels]

    def _modes_of(self, equation: Equation, own: int, grid: Grid) -> list[Modes]:
        def unit_matrix(index: int, count: int) -> Floats:
            axis, points = grid.axes[index]
            return self.matrix(grid, index, count) * axis.length**count if count else np.eye(points)

        def leading(axis: str) -> tuple[int, int]:
            channels = [own, *range(len(self.physics.outputs))]
            orders = [(each, order(equation.residual, axis, each)) for each in channels]
            return max(orders, key=lambda pair: pair[1])

        for condition in self.physics.conditions:
            if condition.axis is None:
                message = "a grid has no such boundary"
                raise BanachError(message, hint="name a face, such as x_min", key=condition.key)
        if (grid, own) not in self._modes:
            self._modes[grid, own] = [
                modes_along(
                    grid,
                    index,
                    partial(unit_matrix, index),
                    self.physics.conditions,
                    own=own,
                    leading=leading(name),
                    time=self.physics.time,
                )
                for index, name in enumerate(grid.domain.names)
            ]
        return self._modes[grid, own]

    def _parts(
        self, equation: Equation, own: int, fields: Fields, scales: Array
    ) -> tuple[dict[str, Array], Callable[[Array], Array]]:
        """The residuals of an equation and of its channel's faces, and the map to their modes.

        Each is an array in which the faces' rows follow the grid's points on each axis.
        """
        grid = fields.grid
        modes = self._modes_of(equation, own, grid)
        slopes = fields.slopes(equation.residual)
        shape = [each.analysis.shape[1] for each in modes]
        # The conditions, not the equation, hold at the points that they give.
        is_used = np.ones(grid.shape, bool)
        for index, each in enumerate(modes):
            used = each.analysis[:, : grid.shape[index]].any(axis=0)
            is_used &= used.reshape(-1, *[1] * (len(shape) - index - 1))
        inside = jnp.where(is_used, fields(equation.residual), 0)
        parts = {equation.name: _placed(inside, [0] * len(shape), shape)}
        for index, each in enumerate(modes):
            for number, condition in enumerate(each.faces):
                corner = [(grid.shape[index] + number) * (at == index) for at in range(len(shape))]
                parts[condition.name] = _placed(_face_row(condition, fields, slopes), corner, shape)
        weights = _inverse(_symbol(slopes, modes, grid, jax.lax.stop_gradient(scales), is_used))

        def measure(residual: Array) -> Array:
            for index, each in enumerate(modes):
                residual = times_along(each.analysis, residual, index)
            return residual * weights

        return parts, measure


def _symbol(
    slopes: Mapping[Term, Array], modes: list[Modes], grid: Grid, scales: Array, is_used: Any
) -> Array:
    """The size of the residual that an error of the size `scales` makes, on each mode."""
    weights = jnp.asarray(grid.weights * is_used / np.sum(grid.weights * is_used), scales.dtype)
    total = jnp.zeros([len(each.wavenumbers) for each in modes], scales.dtype)
    for unknown, slope in slopes.items():
        slope = jnp.where(is_used, slope, 0)
        largest = abs(slope).max()  # squares of the plain values may overflow
        typical = largest * jnp.sqrt(jnp.sum((slope * _inverse(largest)) ** 2 * weights))
        size = typical * scales[_channel_of(unknown)]
        for index, each in enumerate(modes):
            factor = each.wavenumbers ** order(unknown, grid.domain.names[index])
            size = size * jnp.asarray(
                factor.reshape(-1, *[1] * (len(modes) - index - 1)), size.dtype
            )
        total = jnp.hypot(total, size)
    return total


def _face_row(condition: Condition, fields: Fields, slopes: Mapping[Term, Array]) -> Array:
    """A condition's residual on its face, in the units of its equation with these `slopes`."""
    grid, axis = fields.grid, str(condition.axis)
    spacing = spacing_at(grid, grid.domain.names.index(axis), condition.side)

    def of_own(among: Mapping[Term, Array]) -> list[tuple[int, Array]]:
        """The own channel's orders across the face with their slopes there, the highest last."""
        own = [each for each in among if _channel_of(each) == condition.channel]
        own.sort(key=lambda each: (order(each, axis), -order(each)))
        return [(order(each, axis), _on_face(among[each], condition, grid)) for each in own]

    highest, in_equation = of_own(slopes)[-1]
    in_condition = of_own(fields.slopes(condition.residual))
    lower, leading = in_condition[-1]
    size = sum(abs(slope) * spacing ** (lower - count) for count, slope in in_condition)
    gain = in_equation * _inverse(jnp.where(leading < 0, -size, size))
    residual = _on_face(fields(condition.residual), condition, grid)
    return residual * gain / spacing ** max(highest - lower, 1)


def _on_face(values: Array, condition: Condition, grid: Grid) -> Array:
    """The values on a condition's face. The axis across it keeps the size one."""
    index = grid.domain.names.index(str(condition.axis))
    weights = face_weights(grid, index, condition.side)
    first, last = np.flatnonzero(weights)[[0, -1]].tolist()
    near = jax.lax.slice_in_dim(values, first, last + 1, axis=index)
    return near if first == last else times_along(weights[None, first : last + 1], near, index)


def _placed(block: Array, corner: Sequence[int], shape: Sequence[int]) -> Array:
    """An array of zeros of `shape`, with `block` from the indices `corner` on."""
    sizes = zip(corner, block.shape, shape, strict=True)
    return jnp.pad(block, [(start, size - start - own) for start, own, size in sizes])


def _inverse(values: Array) -> Array:
    """One over the values, and zero where they are zero."""
    return jnp.where(values == 0, 0, 1 / jnp.where(values == 0, 1, values))


def _channel_of(unknown: Term) -> int:
    output = unknown.operand if isinstance(unknown, Derivative) else unknown
    assert isinstance(output, Output)
    return output.channel
