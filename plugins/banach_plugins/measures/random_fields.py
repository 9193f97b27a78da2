"""Random functions that can be evaluated on any tensor-product grid."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import TypeAlias

import numpy as np

from banach import Grid
from banach.expressions import Expression
from banach.geometry import Floats
from banach.spaces import Domain

#: Takes the physical positions along each axis, and gives the values at all their combinations.
GridFunction: TypeAlias = Callable[[Sequence[Floats]], Floats]

#: By the number of axes: the most frequencies on each, and the points that find an extreme value.
MOST_FREQUENCIES = {1: 512, 2: 128, 3: 24}
_SEARCH_POINTS = {0: 2, 1: 1025, 2: 129, 3: 33}


def constant(value: float) -> GridFunction:
    return lambda positions: np.full([len(line) for line in positions], value)


def gaussian_process(
    rng: np.random.Generator, domain: Domain, lengths: tuple[float, ...], smoothness: float | None
) -> GridFunction:
    """A stationary Gaussian process of unit variance.

    It is a Fourier series with the kernel's spectrum. On a bounded axis the period is longer than
    the axis, by enough for the two ends to be as unrelated as the kernel says.

    Args:
        rng: Draws the coefficients.
        domain: The box.
        lengths: The correlation length along each axis.
        smoothness: The ν of a Matérn kernel, or None for the squared exponential.
    """
    waves, deviations = _process_spectrum(domain, lengths, smoothness)
    return _series(deviations * rng.standard_normal(deviations.shape), domain, waves)


def laplacian_series(
    rng: np.random.Generator, domain: Domain, shift: float, power: float
) -> GridFunction:
    """A draw from N(0, (−Δ + shift)^−power) on the unit box, less its mean, fitted to `domain`."""
    waves, deviations = _laplacian_spectrum(domain, shift, power)
    return _series(deviations * rng.standard_normal(deviations.shape), domain, waves)


def transformed(function: GridFunction, formula: Expression, domain: Domain) -> GridFunction:
    """A formula of the function `g`, its extremes `g_min` and `g_max`, and the axes."""
    extremes = {}
    if formula.names & {"g_min", "g_max"}:
        grid = Grid.of(domain, _SEARCH_POINTS[domain.dimension])
        values = function([grid.coordinates_along(index) for index in range(domain.dimension)])
        extremes = {"g_min": values.min(), "g_max": values.max()}

    def result(positions: Sequence[Floats]) -> Floats:
        values = function(positions)
        names = {
            "g": values,
            **extremes,
            **dict(zip(domain.names, np.ix_(*positions), strict=True)),
        }
        with np.errstate(all="ignore"):  # the source refuses values that are not finite
            return np.broadcast_to(formula.evaluate(names, np), values.shape)

    return result


def thresholded(function: GridFunction, below: float, above: float) -> GridFunction:
    return lambda positions: np.where(function(positions) < 0, below, above)


#: One axis's terms: their period, the highest frequency, and whether there are sines.
_Waves: TypeAlias = tuple[float, int, bool]


def _wavenumbers(waves: _Waves) -> Floats:
    """Those of the cosines, and then of any sines."""
    period, count, has_sines = waves
    cosines = 2 * np.pi / period * np.arange(count + 1)
    return np.concatenate([cosines, cosines[1:]]) if has_sines else cosines


def _sum_of_squares(lines: Sequence[Floats]) -> Floats:
    return np.asarray(reduce(np.add.outer, [line**2 for line in lines]))


@lru_cache(maxsize=16)
def _process_spectrum(
    domain: Domain, lengths: tuple[float, ...], smoothness: float | None
) -> tuple[tuple[_Waves, ...], Floats]:
    # In correlation lengths: where the kernel has faded, and where its spectrum has.
    reach, band = (6, 7) if smoothness is None else (10, 200)
    waves = []
    for axis, length in zip(domain.axes, lengths, strict=True):
        period = axis.length + (0 if axis.periodic else reach * length)
        count = math.ceil(band * period / (2 * np.pi * length))
        waves.append((period, min(count, MOST_FREQUENCIES[domain.dimension]), True))
    squares = _sum_of_squares([_wavenumbers(w) * s for w, s in zip(waves, lengths, strict=True)])
    if smoothness is None:
        variances = np.exp(-squares / 2)
    else:
        variances = (1 + squares / (2 * smoothness)) ** -(smoothness + domain.dimension / 2)
    return tuple(waves), np.sqrt(variances / variances.sum())


@lru_cache(maxsize=16)
def _laplacian_spectrum(
    domain: Domain, shift: float, power: float
) -> tuple[tuple[_Waves, ...], Floats]:
    count = MOST_FREQUENCIES[domain.dimension]
    waves = tuple(
        (axis.length, count, True) if axis.periodic else (2 * axis.length, 2 * count, False)
        for axis in domain.axes
    )
    lines = [_wavenumbers(w) * axis.length for w, axis in zip(waves, domain.axes, strict=True)]
    eigenvalues = _sum_of_squares(lines)
    return waves, np.where(eigenvalues > 0, eigenvalues + shift, np.inf) ** (-power / 2)


def _series(coefficients: Floats, domain: Domain, waves: Sequence[_Waves]) -> GridFunction:
    def function(positions: Sequence[Floats]) -> Floats:
        values = coefficients
        for axis, own, line in zip(domain.axes, waves, positions, strict=True):
            offsets = np.asarray(line, float) - axis.lower
            values = np.tensordot(values, _basis(own, offsets.tobytes()), (0, 0))
        return values

    return function


@lru_cache(maxsize=32)
def _basis(waves: _Waves, offsets: bytes) -> Floats:
    """Cosines and sines with a mean square of one, of shape (term, point)."""
    phases = np.outer(_wavenumbers(waves), np.frombuffer(offsets))
    cosines = waves[1] + 1
    values = np.sqrt(2) * np.concatenate([np.cos(phases[:cosines]), np.sin(phases[cosines:])])
    values[0] = 1
    return np.asarray(values)
