"""The order of axes in a user's array."""

from collections.abc import Sequence

from banach.errors import BanachError
from banach.spaces.types import Field

#: The axes of a curvilinear grid, whose coordinates are arrays of their own.
GRID_INDICES = ("i", "j", "k")


def spatial_axes(space: Field) -> tuple[str, ...]:
    return ("point",) if space.layout == "points" else space.domain.names


def standard_order(space: Field, *, channel_axis: bool = False) -> tuple[str, ...]:
    """(sample, *domain axes, channel), where one channel needs no axis."""
    channel = ("channel",) if channel_axis or space.channels > 1 else ()
    return ("sample", *spatial_axes(space), *channel)


def unsigned(order: Sequence[str]) -> tuple[str, ...]:
    """A list of axes, without the signs that say which way they run."""
    return tuple(name.lstrip("+-") for name in order)


def flattened(order: Sequence[str]) -> tuple[str, ...]:
    """A list of axes in which those of a curvilinear grid have become one last axis of points."""
    others = tuple(name for name in order if name not in GRID_INDICES)
    return others if len(others) == len(order) else (*others, "point")


def check_order(order: Sequence[str], space: Field) -> None:
    """An array names all of the space's axes or, if it holds scalar parameters, none."""
    order = flattened(unsigned(order)) if space.layout == "points" else unsigned(order)
    named = set(order) & set(spatial_axes(space))
    parameters = not named and set(order) <= {"sample", "time", "channel"}
    if len(set(order)) < len(order) or not (parameters or len(named) == len(spatial_axes(space))):
        raise BanachError(
            f"expected an ordering of [{', '.join(standard_order(space))}], "
            f"found [{', '.join(order)}]",
            hint="name each axis of the array once, in the order in which it is stored",
            key=("axes",),
        )


def check_resolution(resolution: int | tuple[int, ...] | None, space: Field) -> None:
    """A list of resolutions has one number for each of the space's axes."""
    if isinstance(resolution, tuple) and len(resolution) != space.domain.dimension:
        raise BanachError(
            f"expected one number, or one for each of {', '.join(space.domain.names)}",
            key=("resolution",),
        )
