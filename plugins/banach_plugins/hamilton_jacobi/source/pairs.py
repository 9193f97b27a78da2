"""Pairs initial data with their reference solutions."""

from functools import lru_cache

import numpy as np

from banach import BanachError, Grid
from banach.data import Functions, Pairs
from banach.geometry import Floats
from banach.progress import progress_bar
from banach_plugins.hamilton_jacobi.analysis.sharp_places import sharp_places
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.truth.solution import solve
from banach_plugins.hamilton_jacobi.truth.system import System
from banach_plugins.hamilton_jacobi.truth.trigonometric import Trigonometric

#: Stored samples must have less than this share of their amplitude in their finest detail.
_MAX_FINEST = 0.05


def pair_from(
    equation: Equation, initial: Trigonometric, input_grid: Grid, output_grid: Grid
) -> tuple[Floats, Floats]:
    """The initial data and their solution, each of shape (1, *grid.shape)."""
    solution = _solution(equation, initial, output_grid)
    return initial.on_lines(_lines(input_grid))[None], solution[None]


def pairs_from_samples(equation: Equation, inputs: Functions, output_grid: Grid) -> Pairs:
    """Sampled inputs, with the solutions from the Fourier series through them, unfiltered."""
    outputs = []
    with progress_bar("Solving from stored data") as show:
        for (values,) in np.asarray(inputs.values, float):
            initial = _series_through(values, inputs.grid)
            outputs.append(_solution(equation, initial, output_grid)[None])
            show(len(outputs) / len(inputs), "")
    return Pairs(inputs, Functions(np.stack(outputs), output_grid))


def _solution(equation: Equation, initial: Trigonometric, grid: Grid) -> Floats:
    if equation.depends_on_time or equation.tube or not equation.is_periodic:
        raise BanachError("the reference solution needs a periodic box and a steady Hamiltonian")
    return solve(_system(equation), initial, _lines(grid), sharp_places(equation))


@lru_cache(maxsize=8)
def _system(equation: Equation) -> System:
    """Kept, so that H is compiled once for all samples."""
    return System(equation.energy, equation.domain, equation.time)


def _lines(grid: Grid) -> list[Floats]:
    return [grid.fractions_along(index) for index in range(len(grid.shape))]


def _series_through(values: Floats, grid: Grid) -> Trigonometric:
    """The function that samples stand for, refused if they do not determine one."""
    if grid.stretched or not np.isfinite(values).all():
        raise BanachError(
            "expected finite initial data on an evenly spaced grid",
            hint="sample the initial data at equal steps, with no missing value",
            key=("initial",),
        )
    cells = [axis.cells(points) for axis, points in grid.axes]
    lines = _lines(grid)
    series = Trigonometric.through(values[*map(slice, cells)], [line[0] for line in lines])

    is_finest = np.zeros(series.coefficients.shape, bool)
    for axis, count in enumerate(cells):
        is_finest |= np.abs(series.wavenumbers(axis)) > max(0.4 * count, 3)
    finest = Trigonometric(np.where(is_finest, series.coefficients, 0)).on_lines(lines)
    rounding = np.finfo(float).eps * np.abs(values).max()
    if np.abs(finest).max() > _MAX_FINEST * np.ptp(values) / 2 + 100 * rounding:
        raise BanachError(
            f"a grid of {grid} does not resolve the initial data: detail as fine as that grid "
            f"reaches more than {100 * _MAX_FINEST:g}% of their amplitude",
            hint="sample the initial data more finely, or smooth them if that detail is noise",
            key=("initial",),
        )
    return series.trimmed(4 * rounding)
