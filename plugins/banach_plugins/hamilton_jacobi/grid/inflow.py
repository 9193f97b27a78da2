"""Follows what flows into the grid from beyond it, where u is not known.

The scheme continues u along a straight line there. That guess is in doubt by about the largest
slope for each unit of distance, and the doubt travels along the characteristics as an error would.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.grid.scheme import Scheme, SlopeRange, Values
from banach_plugins.hamilton_jacobi.grid.weno import first_order

#: u is taken to rise outward by this share of its largest slope, so that rounding cannot decide
#: which way a front moves where u is flat.
_TILT = 0.01


def open_ends(equation: Equation) -> list[tuple[int, int]]:
    """The axis and the outward sign of each end that is neither periodic nor a wall."""
    walls = [(wall.axis, wall.outward) for wall in equation.walls]
    return [
        (index, outward)
        for index, axis in enumerate(equation.domain.axes)
        for outward in (-1, 1)
        if not axis.periodic and (index, outward) not in walls
    ]


def carried(
    scheme: Scheme, doubt: Values, values: Values, time: Array, length: Array, allowed: SlopeRange
) -> tuple[Values, Float[Array, " end"]]:
    """The doubt after one upwind step, and the furthest that anything came in at each open end."""
    ends = open_ends(scheme.equation)
    lengths = np.array([axis.length for axis in scheme.grid.domain.axes])
    largest = jnp.max(jnp.abs(allowed) * lengths) / lengths
    momenta = [first_order(each, index).mean for index, each in enumerate(scheme.slopes(values))]
    for index, outward in ends:
        momenta[index] += jnp.where(
            scheme.is_at_end(index, outward), outward * _TILT * largest[index], 0
        )
    velocity = scheme.velocity(momenta, time)

    change = jnp.zeros_like(doubt)
    for index, slopes in enumerate(scheme.slopes(doubt)):
        left, right = first_order(slopes, index)
        if not scheme.grid.domain.axes[index].periodic:
            unknown = jnp.abs(allowed[:, index]).max()
            below, above = (unknown if (index, side) in ends else 0 for side in (-1, 1))
            left = jnp.where(scheme.is_at_end(index, -1), -below, left)
            right = jnp.where(scheme.is_at_end(index, 1), above, right)
        change -= velocity[index] * jnp.where(velocity[index] > 0, left, right)
    inward = [
        jnp.where(scheme.is_at_end(index, outward), -outward * velocity[index], 0).max()
        for index, outward in ends
    ]
    return doubt + length * change, length * jnp.array(inward)
