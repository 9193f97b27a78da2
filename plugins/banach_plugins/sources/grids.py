"""The grid of an output that no data show."""

from banach import Grid
from banach.spaces import Domain

#: The points on an axis that the input lacks, by the number of the output's axes.
_DEFAULT_POINTS = {1: 128, 2: 100, 3: 32}


def output_grid_for(given: Grid, domain: Domain, resolution: int | tuple[int, ...] | None) -> Grid:
    """A grid of `resolution`, or else one with the input's points on the axes that they share."""
    if resolution is not None:
        return Grid.of(domain, resolution)
    shape, stretched = [], []
    for axis in domain.axes:
        if axis.name not in given.domain.names:
            shape.append(_DEFAULT_POINTS[domain.dimension])
            stretched.append(None)
            continue
        index = given.domain.names.index(axis.name)
        shape.append(given.shape[index])
        stretched.append(given.stretched[index] if given.is_stretched(index) else None)
    return Grid(domain, tuple(shape), tuple(stretched))
