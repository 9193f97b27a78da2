"""Random two-phase permeabilities, and their pressures."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from banach import Grid
from banach.data import Functions
from banach.geometry import Floats
from banach.spaces import Domain
from banach_plugins.sources.darcy.solver import solve

#: The number of terms on each axis in the random field's series.
_COSINES = 421


def draw_permeability(
    rng: np.random.Generator, permeabilities: tuple[float, float]
) -> Callable[[Grid], Floats]:
    """Draw a permeability, as a function that gives its values on any grid."""
    orders = np.arange(_COSINES)
    eigenvalues = np.pi**2 * np.add.outer(orders**2, orders**2)
    amplitudes = rng.standard_normal(eigenvalues.shape) / (eigenvalues + 9)
    amplitudes[0, 0] = 0

    def cosines(fractions: Floats) -> Floats:
        norms = np.where(orders > 0, np.sqrt(2), 1)
        return np.asarray(norms * np.cos(np.pi * np.outer(fractions, orders)))

    def permeability(grid: Grid) -> Floats:
        field = cosines(grid.fractions_along(0)) @ amplitudes @ cosines(grid.fractions_along(1)).T
        return np.where(field < 0, *permeabilities)

    return permeability


def draw_pair(
    rng: np.random.Generator,
    permeabilities: tuple[float, float],
    nodes: int,
    input_grid: Grid,
    output_grid: Grid,
) -> tuple[Floats, Floats]:
    """Draw a permeability, and solve for its pressure.

    Args:
        rng: Draws the random field.
        permeabilities: The value where the field is negative, and the value elsewhere.
        nodes: The number of nodes on each axis of the solver's grid.
        input_grid: Where to give the permeability.
        output_grid: Where to give the pressure.

    Returns:
        The permeability and the pressure, each of shape (1, *grid.shape).
    """
    permeability = draw_permeability(rng, permeabilities)
    square = Domain(tuple(replace(axis, placement="nodes") for axis in output_grid.domain.axes))
    fine = Grid.of(square, nodes)
    pressure = solve(permeability(fine), forcing=np.ones(fine.shape))
    on_output_grid = Functions(pressure[None, None], fine).on(output_grid)
    return permeability(input_grid)[None], on_output_grid.values[0]


def solve_sampled(inputs: Functions) -> Functions:
    """The pressures on the permeabilities' own grid, whose samples are taken as nodes."""
    pressures = [solve(sample[0], np.ones_like(sample[0]))[None] for sample in inputs.values]
    return Functions(np.stack(pressures), inputs.grid)


def draw_inputs(
    rng: np.random.Generator, permeabilities: tuple[float, float], grid: Grid, count: int
) -> Functions:
    """Permeabilities alone, with nothing solved."""
    values = np.empty((count, 1, *grid.shape), np.float32)
    for sample in values:
        sample[0] = draw_permeability(rng, permeabilities)(grid)
    return Functions(values, grid)
