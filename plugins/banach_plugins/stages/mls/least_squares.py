"""Moving least squares: the value at a target of the polynomial that best fits its neighbours.

That value is Σ aⱼzⱼ. If the aⱼ reproduce polynomials, the error is at most 1 + Σ|aⱼ| times that
of the best polynomial (Wendland, 2004). Both are checked at every target.
"""

import math
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from banach import refuse_if
from banach.geometry import block, map_in_chunks, nearest, shortest

_T = TypeVar("_T")

#: Values of shape (..., channel), and whether the neighbours determine each one soundly.
Fit = tuple[Float[Array, "... channels"], Bool[Array, "..."]]

#: Σ|aⱼ| is below 2 amid well-spread points, and reaches tens in the corner of a random cloud.
_MAX_AMPLIFICATION = 200


def coefficient_count(degree: int, dimension: int) -> int:
    """The number of monomials up to a total degree."""
    return math.comb(degree + dimension, dimension)


def monomials(offset: Float[Array, "*batch dim"], degree: int) -> Float[Array, "*batch terms"]:
    """Every monomial up to `degree`, the constant first."""
    exponents = block(degree + 1, offset.shape[-1])
    exponents = exponents[exponents.sum(axis=1) <= degree]
    product = jnp.ones((*offset.shape[:-1], len(exponents)), offset.dtype)
    for axis, wanted in enumerate(exponents.T):
        for power in range(degree):
            product *= jnp.where(wanted > power, offset[..., axis, None], 1)
    return product


def fit_at_origin(
    basis: Float[Array, "rows terms"],
    weights: Float[Array, " rows"],
    values: Float[Array, "rows channels"],
) -> Fit:
    """The first coefficient of the weighted fit, and whether the rows determine it soundly."""
    weighted = basis * weights[:, None]
    constant = jnp.zeros(basis.shape[1], basis.dtype).at[0].set(1)
    factor = jax.scipy.linalg.cho_factor(basis.T @ weighted, lower=True)
    shares = weighted @ jax.scipy.linalg.cho_solve(factor, constant)
    # One step of refinement wins back the digits that the normal equations lose.
    shares += weighted @ jax.scipy.linalg.cho_solve(factor, constant - shares @ basis)
    defect = jnp.abs(shares @ basis - constant).max()
    reproduces = defect < float(np.finfo(basis.dtype).eps) ** 0.6
    is_stable = jnp.abs(shares).sum() < _MAX_AMPLIFICATION
    return shares @ values, reproduces & is_stable


def fit_scattered(
    points: Float[Array, "points dim"],
    values: Float[Array, "points channels"],
    targets: Float[Array, "targets dim"],
    *,
    degree: int,
    periodic: tuple[bool, ...],
    radius: ArrayLike = 2.0,
    among: Bool[Array, " points"] | None = None,
) -> Fit:
    """Moving least squares in the unit box, with the weight (1 − r²)⁴.

    The weight's support is `radius`, or less where that holds over four points a coefficient.

    Args:
        points: Where the values are known, as fractions of the box.
        values: The values there.
        targets: Where they are wanted.
        degree: The total degree of the polynomials.
        periodic: Whether each axis wraps round.
        radius: The largest support of the weight.
        among: Which points may be used. By default, all.
    """
    terms = coefficient_count(degree, len(periodic))
    neighbours = nearest(points, targets, 4 * terms + 1, periodic, among)
    # Beyond half a period, a point would count on one side and not on the other.
    radius = jnp.minimum(radius, 0.5 if any(periodic) else 2.0)

    def fit(target: Array, indices: Array, present: Array) -> Fit:
        offsets = shortest(points[indices] - target, periodic)
        squares = jnp.where(present, jnp.sum(offsets**2, axis=1), jnp.inf)
        # The last neighbour has no weight, so the fit is continuous as neighbours change.
        support = jnp.minimum(squares.max(), radius**2)
        weights = (1 - jnp.minimum(squares, support) / support) ** 4
        inside = jnp.where(weights[:, None] > 0, offsets, 0) / jnp.sqrt(support)
        return fit_at_origin(monomials(inside, degree), weights, values[indices])

    present = jnp.isfinite(neighbours.distances)
    fits: Fit = map_in_chunks(fit, targets, neighbours.indices, present, cost=4 * terms**2)
    return fits


def refuse_if_thin(value: _T, sound: Bool[Array, " targets"], degree: int) -> _T:
    """`value`, unless the fit at some target is not sound."""
    return refuse_if(
        value,
        ~sound.all(),
        f"the points near a query are too few, or too unevenly spread, for degree {degree}",
        hint="lower decoder.degree, or give the decoder more points",
    )
