"""Families of functions on one axis. Each gives its values as (term, position)."""

from types import ModuleType
from typing import Any

import numpy as np

from banach.geometry import Floats, axis_weights
from banach.spaces import Axis


def basis_values(family: str, axis: Axis, terms: int, fractions: Any, library: ModuleType) -> Any:
    if family == "legendre":
        return _legendre(terms, fractions, library)
    if family == "fourier":
        return _waves(terms, fractions, axis.periodic, library)
    # The cardinal functions, each 1 at its own node and 0 at the others.
    if axis.periodic:
        # With an even count the last wave is a cosine, which even nodes resolve.
        at_nodes = _waves(terms, np.arange(terms) / terms, True, np)
        return np.linalg.inv(at_nodes) @ _waves(terms, fractions, True, library)
    at_nodes = _legendre(terms, (1 - np.cos(np.linspace(0, np.pi, terms))) / 2, np)
    return np.linalg.inv(at_nodes) @ _legendre(terms, fractions, library)


def points_needed(family: str, axis: Axis, terms: int) -> int:
    """The coarsest uniform grid on which a least-squares fit is well conditioned."""
    return max(terms + 2, terms**2 // 8) if _is_polynomial(family, axis) else terms + 2


def fit_weights(family: str, axis: Axis, points: int) -> Floats:
    weights = axis_weights(axis, points)
    if axis.placement == "left" and _is_polynomial(family, axis):
        # The trapezoidal rule, with the missing end extrapolated. Equal weights are first-order.
        weights[[0, -2, -1]] *= 0.5, 0.5, 2
    return weights


def _is_polynomial(family: str, axis: Axis) -> bool:
    return family == "legendre" or (family == "interpolation" and not axis.periodic)


def _waves(terms: int, fractions: Any, periodic: bool, library: ModuleType) -> Any:
    index = np.arange(terms)[:, None]
    half_turns = 2 * ((index + 1) // 2) if periodic else index
    is_sine = periodic & (index > 0) & (index % 2 == 0)
    return np.where(index, 2**0.5, 1) * library.cos(np.pi * (half_turns * fractions - is_sine / 2))


def _legendre(terms: int, fractions: Any, library: ModuleType) -> Any:
    x = 2 * fractions - 1
    values = [library.ones_like(x), x]
    for n in range(1, terms - 1):
        values.append(((2 * n + 1) * x * values[n] - n * values[n - 1]) / (n + 1))
    return np.sqrt(2 * np.arange(terms) + 1)[:, None] * library.stack(values)
