"""Recognises a Hamiltonian H = ½ pᵀA(q)p + b(q)·p + c(q), of which much is known exactly."""

import itertools
from functools import lru_cache
from typing import Any, NamedTuple, final

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from banach.geometry import Floats
from banach_plugins.hamilton_jacobi.analysis.sharp_places import sharp_places, symbolically
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import positions_in

#: Coefficients by the momenta that they multiply: () is the constant, and (0, 1) is p₀p₁.
_Terms = dict[tuple[int, ...], Any]


@final
class _Polynomial(NDArrayOperatorsMixin):
    """A polynomial in p of degree at most 2. Any other operation on it raises a `TypeError`."""

    def __init__(self, terms: _Terms) -> None:
        if max(map(len, terms)) > 2:
            raise TypeError("the degree is above 2")
        self.terms = terms

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        first, last = operands[0], operands[-1]
        if function is np.add:
            return _collected([*_terms_of(first).items(), *_terms_of(last).items()])
        if function is np.multiply:
            pairs = itertools.product(_terms_of(first).items(), _terms_of(last).items())
            return _collected([(tuple(sorted(a + b)), x * y) for (a, x), (b, y) in pairs])
        if function is np.subtract:
            return first + -1.0 * last
        if function is np.negative:
            return -1.0 * first
        if function is np.divide and not isinstance(last, _Polynomial):
            return first * np.divide(1.0, last)
        if function is np.square or (function is np.power and np.isscalar(last) and last == 2):
            return first * first
        return NotImplemented


def _terms_of(value: Any) -> _Terms:
    return value.terms if isinstance(value, _Polynomial) else {(): value}


def _collected(terms: list[tuple[tuple[int, ...], Any]]) -> _Polynomial:
    sums: _Terms = {}
    for momenta, coefficient in terms:
        sums[momenta] = sums.get(momenta, 0.0) + coefficient
    return _Polynomial(sums)


class Quadratic(NamedTuple):
    """The coefficients of H at each of its `sharp_places`."""

    #: A, of shape (place, dimension, dimension).
    hessian: Floats
    #: b, of shape (place, dimension).
    drift: Floats
    #: c, of shape (place,).
    potential: Floats

    def is_convex(self) -> bool:
        """Whether A is positive semidefinite, judged with its diagonal scaled to one."""
        roots = np.sqrt(np.abs(np.diagonal(self.hessian, axis1=1, axis2=2)))
        scales = roots[:, :, None] * roots[:, None, :]
        if np.any((scales == 0) & (self.hessian != 0)):
            return False
        correlations = self.hessian / np.where(scales > 0, scales, 1)
        return bool(np.linalg.eigvalsh(correlations).min() >= -1e-12)

    def speeds(self) -> Floats:
        """The speed along each axis that the drift and the potential give to a particle at rest."""
        stiffness = np.abs(np.diagonal(self.hessian, axis1=1, axis2=2)).max(axis=0)
        falling = np.sqrt(stiffness * np.ptp(self.potential) / 2)
        return np.asarray(np.abs(self.drift).max(axis=0) + falling)


@lru_cache(maxsize=32)
def as_quadratic(equation: Equation) -> Quadratic | None:
    """The coefficients of H, or None unless it is written as a quadratic in p."""
    q = positions_in(equation.domain, sharp_places(equation))
    dimension, places = q.shape
    p = [_Polynomial({(axis,): 1.0}) for axis in range(dimension)]
    polynomial = symbolically(lambda: equation.energy(q, p, np))
    if not isinstance(polynomial, _Polynomial):
        return None
    hessian = np.zeros((places, dimension, dimension))
    drift = np.zeros((places, dimension))
    potential = np.zeros(places)
    for momenta, coefficient in polynomial.terms.items():
        if not isinstance(coefficient, float | np.ndarray) or not np.isfinite(coefficient).all():
            return None
        match momenta:
            case (row, column):
                hessian[:, row, column] += coefficient
                hessian[:, column, row] += coefficient
            case (axis,):
                drift[:, axis] = coefficient
            case _:
                potential[:] = coefficient
    return Quadratic(hessian, drift, potential)
