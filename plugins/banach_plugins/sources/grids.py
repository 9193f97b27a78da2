"""The grid of an output that no data show."""

from banach import Grid
from banach.spaces import Domain

#: The points on each axis, by the number of axes.
_DEFAULT_POINTS = {1: 128, 2: 100, 3: 32}


def output_grid(domain: Domain, resolution: int | tuple[int, ...] | None) -> Grid:
    """An evenly spaced grid of `resolution`, or else of the default."""
    return Grid.of(domain, resolution or _DEFAULT_POINTS[domain.dimension])


def with_points_of(given: Grid, grid: Grid) -> Grid:
    """An output's `grid`, with the points of the input's on the axes that they share."""
    shape = list(grid.shape)
    stretched: list[tuple[float, ...] | None] = [None] * len(shape)
    for index, name in enumerate(given.domain.names):
        if name in grid.domain.names:
            shared = grid.domain.names.index(name)
            shape[shared] = given.shape[index]
            stretched[shared] = given.stretched[index] if given.is_stretched(index) else None
    return Grid(grid.domain, tuple(shape), tuple(stretched))
