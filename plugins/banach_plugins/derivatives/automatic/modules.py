"""Derivatives of a network in the position of its query."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import final

import jax
import jax.numpy as jnp
from jaxtyping import Array

from banach import Grid, PointSet
from banach.geometry import Floats
from banach.operator import Network
from banach.physics import Derivative, Output, Physics, expanded, has_output
from banach.residuals import Fields, GridDiscretisation
from banach_plugins.derivatives.differences.modules import Stencils


@final
class ForwardMode(GridDiscretisation):
    """The network's exact derivatives, plus differences of whatever else the output holds.

    Args:
        physics: The equations and conditions.
        accuracy: The order of the finite differences.
    """

    def __init__(self, physics: Physics, accuracy: int) -> None:
        super().__init__(physics)
        self._stencils = Stencils(physics, accuracy, spectral=True)

    def matrix(self, grid: Grid, index: int, order: int) -> Floats:
        return self._stencils.matrix(grid, index, order)

    def derivative(self, term: Derivative, fields: Fields) -> Array:
        if fields.network is None or not has_output(term):
            return super().derivative(term, fields)
        if not isinstance(term.operand, Output):
            return fields(expanded(term))
        grid, channel = fields.grid, term.operand.channel
        rest = fields(term.operand) - fields.network(grid).values[channel]
        exact = _differentiated(fields.network, grid, term.axes, fields.dtype)[channel]
        return exact + self.differentiated(rest, grid, term.axes)


def _differentiated(network: Network, grid: Grid, axes: Sequence[str], dtype: jnp.dtype) -> Array:
    """The network's derivative on a grid, of shape (channel, *grid.shape)."""
    dimension = grid.domain.dimension
    coordinates = jnp.asarray(grid.coordinates.reshape(dimension, -1), dtype)

    def shifted(shift: Array) -> Array:
        points = PointSet.equally_weighted(grid.domain, coordinates + shift[:, None])
        return network(points).values.reshape(-1, *grid.shape)

    function: Callable[[Array], Array] = shifted
    for axis in axes:
        direction = jnp.eye(dimension, dtype=dtype)[grid.domain.names.index(axis)]
        function = partial(_slope, function, direction)
    return function(jnp.zeros(dimension, dtype))


def _slope(function: Callable[[Array], Array], direction: Array, shift: Array) -> Array:
    return jnp.asarray(jax.jvp(function, (shift,), (direction,))[1])
