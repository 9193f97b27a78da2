"""The families of basis functions on one axis, and the grids on which they are fitted."""

from types import ModuleType
from typing import Any

import numpy as np

from banach import Grid
from banach.geometry import Floats, Mesh
from banach.spaces import Axis

#: The largest condition number at which a least-squares fit on stretched points is trusted.
_MAX_CONDITION = 10


def basis_values(family: str, axis: Axis, terms: int, fractions: Any, library: ModuleType) -> Any:
    """Evaluate a family of functions.

    Args:
        family: `fourier`, `legendre` or `interpolation`. The first two are orthonormal.
        axis: The axis that they are defined on.
        terms: The number of functions.
        fractions: Positions from 0 to 1, of shape (point,).
        library: NumPy or jax.numpy, whichever `fractions` belongs to.

    Returns:
        Values of shape (term, point).
    """
    if family == "legendre":
        return _legendre(terms, fractions, library)
    if family == "fourier":
        return _waves(terms, fractions, axis.periodic, library)
    # The cardinal functions, each 1 at its own node and 0 at the others.
    if axis.periodic:
        # With an even count the last wave is a cosine, which even nodes resolve.
        at_nodes = _waves(terms, np.arange(terms) / terms, True, np)
        at_points = _waves(terms, fractions, True, library)
    else:
        chebyshev_nodes = (1 - np.cos(np.linspace(0, np.pi, terms))) / 2
        at_nodes = _legendre(terms, chebyshev_nodes, np)
        at_points = _legendre(terms, fractions, library)
    return np.linalg.inv(at_nodes).astype(at_points.dtype) @ at_points


def fitting_grid(family: str, terms: int, mesh: Mesh) -> Grid:
    """The grid on which to fit a function that is given on `mesh`.

    It is `mesh` itself, if that is a grid on which the least-squares fit is well conditioned.
    """
    domain = mesh.domain
    given = mesh if isinstance(mesh, Grid) else Grid.of(domain, 2 * terms)
    shape = []
    stretched: list[tuple[float, ...] | None] = []
    for index, axis in enumerate(domain.axes):
        needed = _even_points_needed(family, axis, terms)
        if not given.is_stretched(index):
            shape.append(max(given.shape[index], needed))
            stretched.append(None)
            continue
        fractions = given.fractions_along(index)
        weighted, _ = _weighted_basis(family, terms, given, index)
        if len(fractions) < terms or np.linalg.cond(weighted) > _MAX_CONDITION:
            # Even points fill the wide gaps. The given ones stay, for the detail that they hold.
            fractions = np.union1d(fractions, (np.arange(needed) + 0.5) / needed)
        shape.append(len(fractions))
        stretched.append(tuple(fractions.tolist()))
    return Grid(domain, tuple(shape), tuple(stretched))


def fitting_matrix(family: str, terms: int, grid: Grid, index: int) -> Floats:
    """The map from values on one axis to least-squares coefficients, of shape (point, term)."""
    weighted, root_weights = _weighted_basis(family, terms, grid, index)
    return np.asarray(root_weights[:, None] * np.linalg.pinv(weighted))


def _weighted_basis(family: str, terms: int, grid: Grid, index: int) -> tuple[Floats, Floats]:
    """The basis on one axis times the square roots of the quadrature weights, and those roots."""
    axis, weights = grid.domain.axes[index], grid.weights_along(index)
    if axis.placement == "left" and _is_polynomial(family, axis) and not grid.is_stretched(index):
        # The trapezoidal rule, with the missing end extrapolated. Equal weights are first-order.
        weights[[0, -2, -1]] *= [0.5, 0.5, 2]
    root_weights = np.sqrt(weights)
    values = basis_values(family, axis, terms, grid.fractions_along(index), np)
    return values * root_weights, root_weights


def _even_points_needed(family: str, axis: Axis, terms: int) -> int:
    """The fewest evenly spaced points on which a least-squares fit is well conditioned."""
    if _is_polynomial(family, axis):
        return max(terms + 2, terms**2 // 8)
    return terms + 2


def _is_polynomial(family: str, axis: Axis) -> bool:
    return family == "legendre" or (family == "interpolation" and not axis.periodic)


def _waves(terms: int, fractions: Any, periodic: bool, library: ModuleType) -> Any:
    """1, cos 2πt, sin 2πt, cos 4πt, ... if `periodic`, and otherwise 1, cos πt, cos 2πt, ..."""
    index = np.arange(terms)[:, None]
    if periodic:
        half_turns = 2 * ((index + 1) // 2)
        lag = np.where((index > 0) & (index % 2 == 0), 0.5, 0)  # makes a cosine a sine
    else:
        half_turns = index
        lag = np.zeros(index.shape)
    dtype = fractions.dtype
    norms = np.where(index > 0, 2**0.5, 1).astype(dtype)
    return norms * library.cos(np.pi * (half_turns.astype(dtype) * fractions - lag.astype(dtype)))


def _legendre(terms: int, fractions: Any, library: ModuleType) -> Any:
    x = 2 * fractions - 1
    values = [library.ones_like(x), x]
    for n in range(1, terms - 1):
        values.append(((2 * n + 1) * x * values[n] - n * values[n - 1]) / (n + 1))
    norms = np.sqrt(2 * np.arange(terms) + 1).astype(x.dtype)
    return norms[:, None] * library.stack(values)
