"""Random two-phase permeabilities, and their pressures."""

from dataclasses import replace

import numpy as np

from banach import Grid
from banach.data import Functions
from banach.geometry import Floats, axis_fractions
from banach.spaces import Domain
from banach_plugins.sources.darcy.solver import solve

_COSINES = 421


def draw_pair(
    rng: np.random.Generator,
    permeabilities: tuple[float, float],
    nodes: int,
    input_grid: Grid,
    output_grid: Grid,
) -> tuple[Floats, Floats]:
    orders = np.arange(_COSINES)
    eigenvalues = np.pi**2 * np.add.outer(orders**2, orders**2)
    amplitudes = rng.standard_normal(eigenvalues.shape) / (eigenvalues + 9)
    amplitudes[0, 0] = 0

    def permeability(grid: Grid) -> Floats:
        rows, columns = (
            np.where(orders, np.sqrt(2), 1)
            * np.cos(np.pi * np.outer(axis_fractions(*axis), orders))
            for axis in grid.axes
        )
        return np.where(rows @ amplitudes @ columns.T < 0, *permeabilities)

    square = Domain(tuple(replace(axis, placement="nodes") for axis in output_grid.domain.axes))
    fine = Grid.of(square, nodes)
    pressure = Functions(solve(permeability(fine), np.ones(fine.shape))[None, None], fine)
    return permeability(input_grid)[None], pressure.on(output_grid).values[0]


def solve_sampled(inputs: Functions) -> Functions:
    """The pressures on the permeabilities' own grid, whose samples are taken as nodes."""
    pressures = [solve(each, np.ones_like(each))[None] for (each,) in inputs.values]
    return Functions(np.stack(pressures), inputs.grid)
