"""Pairs initial data with their reference solutions."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np
from scipy.ndimage import map_coordinates, spline_filter

from banach import BanachError, Grid, RefusalError
from banach.data import Functions, Pairs
from banach.expressions import Expression
from banach.geometry import Floats
from banach.progress import progress_bar
from banach.spaces import Domain
from banach_plugins.hamilton_jacobi.analysis.sharp_places import energies, sharp_places
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.truth import erosion
from banach_plugins.hamilton_jacobi.truth.refinement import continued, on_finer_grids
from banach_plugins.hamilton_jacobi.truth.solution import solve
from banach_plugins.hamilton_jacobi.truth.system import System
from banach_plugins.hamilton_jacobi.truth.trigonometric import Trigonometric
from banach_plugins.particles.states import positions_in

#: Initial data, from fractions of the box of shape (dimension, count).
_Function = Callable[[Floats], Floats]

_MOST_BALL_POINTS = 10**9
_CORNERS = re.compile(r"\b(abs|min|max|norm)\b")
#: Stored samples must have less than this share of their amplitude in their finest detail.
_MAX_FINEST = 0.05


def pair_from(
    equation: Equation, initial: Trigonometric, input_grid: Grid, output_grid: Grid
) -> tuple[Floats, Floats]:
    """The initial data and their solution, each of shape (1, *grid.shape)."""
    solution = _solution(equation, initial, output_grid)
    return initial.on_lines(_lines(input_grid))[None], solution[None]


@lru_cache(maxsize=1)
def pair_from_expression(
    equation: Equation,
    text: str,
    parameters: tuple[tuple[str, float], ...],
    input_grid: Grid,
    output_grid: Grid,
) -> tuple[Floats, Floats]:
    """The same for an expression. It is kept, since with no drawn parameter all samples are one."""
    domain = equation.domain
    expression = Expression(text, (*domain.names, *dict(parameters)))

    def initial(fractions: Floats) -> Floats:
        q = dict(zip(domain.names, positions_in(domain, fractions), strict=True))
        return np.asarray(
            np.zeros(fractions.shape[1:]) + expression.evaluate(dict(parameters) | q, np)
        )

    with np.errstate(all="ignore"):
        values = initial(input_grid.fractions)
    if not np.isfinite(values).all():
        raise BanachError("expected a finite value all over the box", key=("initial", "expression"))
    return values[None], _without_shooting(equation, initial, output_grid)[None]


def pairs_from_samples(equation: Equation, inputs: Functions, output_grid: Grid) -> Pairs:
    """Sampled inputs, with the solutions from the series or the spline through them, unfiltered."""
    outputs = []
    with progress_bar("Solving from stored data") as show:
        for (values,) in np.asarray(inputs.values, float):
            _check_samples(values, inputs.grid)
            if equation.is_periodic:
                solution = _solution(equation, _series_through(values, inputs.grid), output_grid)
            else:
                spline = _spline_through(values, inputs.grid)
                solution = _without_shooting(equation, spline, output_grid)
            outputs.append(solution[None])
            show(len(outputs) / len(inputs), "")
    return Pairs(inputs, Functions(np.stack(outputs), output_grid))


def _solution(equation: Equation, initial: Trigonometric, grid: Grid) -> Floats:
    is_smooth = not _CORNERS.search(str(equation.hamiltonian)) and _speed(equation) is None
    if is_smooth and equation.is_periodic and not (equation.depends_on_time or equation.tube):
        with suppress(BanachError):
            return solve(_system(equation), initial, _lines(grid), sharp_places(equation))
    return _without_shooting(equation, initial.at, grid)


def _without_shooting(equation: Equation, function: _Function, grid: Grid) -> Floats:
    """The least over a ball if fronts have a constant speed, and otherwise the grid scheme's."""
    domain = equation.domain
    points = grid.coordinates.reshape(domain.dimension, -1)
    spacings = np.array([axis.length / count for axis, count in grid.axes])

    def initial(q: Floats) -> Floats:
        return function(_fractions(domain, q)).reshape(q.shape[1:])

    with np.errstate(all="ignore"):
        speed = _speed(equation)
        if speed and not (equation.walls or equation.tube):
            radius, sign = abs(speed) * equation.time, np.sign(speed)
            if grid.size * erosion.lattice_size(radius, spacings) <= _MOST_BALL_POINTS:
                least = erosion.least_in_ball(lambda q: sign * initial(q), points, radius, spacings)
                return np.reshape(sign * least, grid.shape)
        places = positions_in(domain, sharp_places(equation))
        return on_finer_grids(equation, initial, points, places).reshape(grid.shape)


def _speed(equation: Equation) -> float | None:
    places = positions_in(equation.domain, sharp_places(equation))
    return erosion.constant_speed(
        lambda q, p, share: energies(equation, q, p, share * equation.time), places
    )


def _fractions(domain: Domain, q: Floats) -> Floats:
    """Positions as fractions of the box, of shape (dimension, count), within one period."""
    fractions = []
    for along, axis in zip(q, domain.axes, strict=True):
        fraction = (along.ravel() - axis.lower) / axis.length
        fractions.append(fraction % 1 if axis.periodic else fraction)
    return np.array(fractions)


@lru_cache(maxsize=8)
def _system(equation: Equation) -> System:
    """Kept, so that H is compiled once for all samples."""
    return System(equation.energy, equation.domain, equation.time)


def _lines(grid: Grid) -> list[Floats]:
    return [grid.fractions_along(index) for index in range(len(grid.shape))]


def _check_samples(values: Floats, grid: Grid) -> None:
    if grid.stretched or not np.isfinite(values).all():
        raise BanachError(
            "expected finite initial data on an evenly spaced grid",
            hint="sample the initial data at equal steps, with no missing value",
            key=("initial",),
        )


def _spline_through(values: Floats, grid: Grid) -> _Function:
    """A cubic spline, which goes on for one more box beyond each end."""
    cells = np.array([[axis.cells(points)] for axis, points in grid.axes])
    first = cells - np.array([[axis.offset] for axis in grid.domain.axes])
    for index, (axis, points) in enumerate(grid.axes):
        if axis.periodic:
            values = values.take(range(axis.cells(points)), index)
        values = continued(values, index, axis.periodic, axis.cells(points))
    coefficients = spline_filter(values, mode="nearest")
    return lambda fractions: np.asarray(
        map_coordinates(coefficients, first + cells * fractions, mode="nearest", prefilter=False)
    )


def _series_through(values: Floats, grid: Grid) -> Trigonometric:
    """The function that samples stand for, refused if they do not determine one."""
    cells = [axis.cells(points) for axis, points in grid.axes]
    lines = _lines(grid)
    series = Trigonometric.through(values[*map(slice, cells)], [line[0] for line in lines])

    is_finest = np.zeros(series.coefficients.shape, bool)
    for axis, count in enumerate(cells):
        is_finest |= np.abs(series.wavenumbers(axis)) > max(0.4 * count, 3)
    finest = Trigonometric(np.where(is_finest, series.coefficients, 0)).on_lines(lines)
    rounding = np.finfo(float).eps * np.abs(values).max()
    if np.abs(finest).max() > _MAX_FINEST * np.ptp(values) / 2 + 100 * rounding:
        raise RefusalError(
            f"a grid of {grid} does not resolve the initial data: detail as fine as that grid "
            f"reaches more than {100 * _MAX_FINEST:g}% of their amplitude",
            hint="sample the initial data more finely, or smooth them if that detail is noise",
            key=("initial",),
        )
    return series.trimmed(4 * rounding)
