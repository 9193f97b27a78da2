"""Finds where in the box a Hamiltonian changes most abruptly, however narrow that place is.

No set of samples is sure to hit a narrow well. Interval arithmetic bounds every term of H over a
whole cell, so a cell that hides a well stands out, and bisection closes in on it.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, final

import jax
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from banach.geometry import Floats, block
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.particles.states import positions_in

_FIRST_CELLS = {1: 1024, 2: 64, 3: 16}
_BISECTIONS = 30
#: How many cells are followed for each term of H.
_CELLS_PER_TERM = 8
_RANDOM_PLACES = 2048
#: These cannot make a sharp term out of smooth ones.
_GENTLE = (np.add, np.subtract, np.negative, np.positive, np.multiply)


@final
class _Interval(NDArrayOperatorsMixin):
    """The bounds of one term of H over each cell. NumPy's functions accept it as a number."""

    def __init__(self, lower: Floats, upper: Floats, widths: list[Floats]) -> None:
        self.lower = lower
        self.upper = upper
        #: Shared by all terms. Each nonlinear one adds how much it may vary in each cell.
        self.widths = widths

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        # The elementary functions are monotone on either side of zero, but for sine and cosine.
        choices = [each.extremes() if isinstance(each, _Interval) else [each] for each in operands]
        values = [function(*chosen) for chosen in itertools.product(*choices)]
        if function in (np.sin, np.cos):
            first_turn = np.pi / 2 if function is np.sin else 0.0
            turn = first_turn + np.pi * np.ceil((self.lower - first_turn) / np.pi)
            values += [function(np.minimum(at, self.upper)) for at in (turn, turn + np.pi)]
        lower, upper = np.fmin.reduce(values), np.fmax.reduce(values)
        if function not in _GENTLE:
            self.widths.append(np.nan_to_num(upper - lower))
        return _Interval(lower, upper, self.widths)

    def extremes(self) -> list[Floats]:
        """Both ends, and the point nearest to zero."""
        return [self.lower, self.upper, np.clip(0, self.lower, self.upper)]


def energies(equation: Equation, q: Floats, p: Floats, t: Any = 0.0) -> Floats:
    """H in NumPy, for positions of shape (dimension, ...) and one momentum or as many."""
    # A plugin's Hamiltonian may call JAX, and this may run while a program is traced.
    with np.errstate(all="ignore"), jax.ensure_compile_time_eval(), jax.enable_x64(True):
        return np.broadcast_to(np.asarray(equation.energy(q, p, np, t), float), q.shape[1:])


def symbolically(evaluate: Callable[[], Any]) -> Any:
    """The result of H on objects that stand for numbers, or None if H cannot take them."""
    try:
        with np.errstate(all="ignore"):
            return evaluate()
    except (TypeError, ValueError, AttributeError):
        return None


@lru_cache(maxsize=32)
def sharp_places(equation: Equation) -> Floats:
    """Points at which to examine H: some all over the box, and some on each abrupt change.

    Returns:
        Fractions of the box, of shape (dimension, place).
    """
    momenta = [np.full(equation.domain.dimension, size) for size in (0.0, 0.7)]
    # A term such as t·V(x) is hidden at time zero.
    t = 0.61 * equation.time
    functions = [partial(equation.energy, p=p, library=np, t=t) for p in momenta]
    return sharp_places_of(equation.domain, functions)


def sharp_places_of(domain: Domain, functions: Sequence[Callable[[Any], Any]]) -> Floats:
    """The same for any functions of the position, which take one array for each axis."""
    dimension = domain.dimension
    places = [np.random.default_rng(0).random((dimension, _RANDOM_PLACES))]
    for function in functions:
        size = 1 / _FIRST_CELLS[dimension]
        corners = size * block(_FIRST_CELLS[dimension], dimension).T
        for _ in range(_BISECTIONS):
            corners = corners[:, _widest_cells(domain, function, corners, size)]
            size /= 2
            places.append(corners + size)
            halves = corners[:, :, None] + size * block(2, dimension).T[:, None, :]
            corners = halves.reshape(dimension, -1)
    return np.unique(np.hstack(places), axis=1)


def _widest_cells(
    domain: Domain, function: Callable[[Any], Any], corners: Floats, size: float
) -> list[int]:
    """The cells, given by their lower corners, in which some term may vary the most."""
    widths: list[Floats] = []
    lower = positions_in(domain, corners)
    upper = positions_in(domain, corners + size)
    q = [_Interval(low, high, widths) for low, high in zip(lower, upper, strict=True)]
    symbolically(lambda: function(q))
    cells: set[int] = set()
    for width in widths:
        cells.update(np.argsort(width)[-_CELLS_PER_TERM:].tolist())
    return sorted(cells)
