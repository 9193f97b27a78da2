"""Fluxes on the faces that lie midway between a grid's points."""

from typing import NamedTuple, final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from banach import Grid
from banach.geometry import (
    Floats,
    distinct_fractions,
    lagrange_matrix,
    times_along,
    with_repeated_column,
)
from banach.physics import (
    Derivative,
    Physics,
    Product,
    Term,
    evaluate,
    has_output,
    multiply,
    order,
    walk,
)
from banach.residuals import Fields, GridDiscretisation
from banach_plugins.derivatives.differences.modules import Stencils


class _Faces(NamedTuple):
    """Matrices from an axis's points to its faces, and back."""

    mean: Floats
    slope: Floats
    divergence: Floats


@final
class FiniteVolumes(GridDiscretisation):
    """(F[i + ½] − F[i − ½]) / Δx for each flux F that holds a derivative of the output.

    Args:
        physics: The equations and conditions.
        accuracy: The order of the finite differences in all other terms.
    """

    def __init__(self, physics: Physics, accuracy: int) -> None:
        super().__init__(physics)
        self._stencils = Stencils(physics, accuracy, spectral=True)
        terms = [term for each in physics.equations for term in walk(each.residual)]
        self._axes = {
            term.axes[0] for term in terms if isinstance(term, Derivative) and _is_divergence(term)
        }

    def matrix(self, grid: Grid, index: int, order: int) -> Floats:
        if order == 2 and grid.domain.names[index] in self._axes:
            faces = _faces(grid, index)
            return faces.divergence @ faces.slope
        return self._stencils.matrix(grid, index, order)

    def derivative(self, term: Derivative, fields: Fields) -> Array:
        if not _is_divergence(term):
            return super().derivative(term, fields)
        index = fields.grid.domain.names.index(term.axes[0])
        faces = _faces(fields.grid, index)

        def on_faces(leaf: Term) -> Array:
            if isinstance(leaf, Derivative) and leaf.axes == term.axes:
                values = fields(leaf.operand)
                return times_along(faces.slope, values - values.mean(), index)
            return times_along(faces.mean, fields(leaf), index)

        factors = term.operand.factors if isinstance(term.operand, Product) else (term.operand,)
        coefficient = fields(multiply(*(each for each in factors if not has_output(each))))
        gradient = evaluate(multiply(*filter(has_output, factors)), on_faces, jnp)
        in_series = len(self.physics.space) == 1
        flux = _averaged(coefficient, faces.mean, index, in_series=in_series) * gradient
        return times_along(faces.divergence, flux, index)


def _is_divergence(term: Derivative) -> bool:
    return len(term.axes) == 1 and order(term.operand) > 0


def _averaged(coefficient: Array, mean: Floats, index: int, *, in_series: bool) -> Array:
    """On each face, the harmonic or else the geometric mean of the two values beside it.

    Where those differ in sign, or one is zero, it is their plain mean.
    """
    sign = times_along(mean, jnp.sign(coefficient), index)
    size = jnp.where(coefficient == 0, 1, abs(coefficient))
    if in_series:
        average = 1 / times_along(mean, 1 / size, index)
    else:
        average = jnp.exp(times_along(mean, jnp.log(size), index))
    return jnp.where(abs(sign) > 0.99, sign * average, times_along(mean, coefficient, index))


def _faces(grid: Grid, index: int) -> _Faces:
    axis, count = grid.axes[index]
    points, every = distinct_fractions(grid, index), grid.fractions_along(index)
    closed = np.append(points, points[0] + 1) if axis.periodic else points
    faces = (closed[1:] + closed[:-1]) / 2
    mean, slope = (
        with_repeated_column(lagrange_matrix(points, faces, each, 2, periodic=axis.periodic), count)
        for each in (0, 1)
    )
    divergence = lagrange_matrix(faces, every, 1, 2, periodic=axis.periodic)
    if not axis.periodic:
        divergence[[0, -1]] = lagrange_matrix(faces, every[[0, -1]], 1, 3)
    return _Faces(mean, slope / axis.length, divergence / axis.length)
