"""The grids that the built-in stages work on.

A stretched grid puts its points where the functions change fast, as in a boundary layer. Moving
to an even grid would lose that, so every grid made here keeps the stretching.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from banach import Grid
from banach.components import Site
from banach_plugins.stages.axes import has_fewer_axes


def resized(grid: Grid, shape: int | tuple[int, ...]) -> Grid:
    """A grid with the same stretching, and `shape` points. One number serves for all axes."""
    even = Grid.of(grid.domain, shape)
    stretched: list[tuple[float, ...] | None] = []
    for index, points in enumerate(even.shape):
        if grid.is_stretched(index):
            old = grid.fractions_along(index)
            new = np.interp(np.linspace(0, len(old) - 1, points), np.arange(len(old)), old)
            stretched.append(tuple(new.tolist()))
        else:
            stretched.append(None)
    return replace(even, stretched=tuple(stretched))


def at_least(grid: Grid, shape: tuple[int, ...]) -> Grid:
    """`grid`, refined along each axis on which it has fewer points than `shape`."""
    return resized(grid, tuple(map(max, grid.shape, shape)))


def network_grid(site: Site[Any, Any]) -> Grid:
    """The grid that a network between fields has during training.

    It is the inputs' grid. But if only the outputs' grid is stretched, it has their stretching,
    since the network could not draw a boundary layer on an even grid. For an input on fewer axes,
    it is the outputs' grid.
    """
    inputs, outputs = site.sampling.input, site.sampling.output
    domain = site.output.domain
    if (
        has_fewer_axes(site.problem)
        and isinstance(outputs, Grid)
        and domain.same_box(outputs.domain)
    ):
        return replace(outputs, domain=domain)
    if not isinstance(inputs, Grid):
        return Grid.of(domain, inputs.shape)
    may_follow_outputs = domain.same_box(outputs.domain) and not inputs.stretched
    if may_follow_outputs and isinstance(outputs, Grid) and outputs.stretched:
        return at_least(replace(outputs, domain=domain), inputs.shape)
    return replace(inputs, domain=domain)
