"""The order of axes in a user's array."""

from collections.abc import Sequence

from banach.errors import BanachError
from banach.spaces.types import Field


def standard_order(space: Field, *, channel_axis: bool = False) -> tuple[str, ...]:
    """(sample, *domain axes, channel), where one channel needs no axis."""
    channel = ("channel",) if channel_axis or space.channels > 1 else ()
    return ("sample", *space.domain.names, *channel)


def check_order(order: Sequence[str], space: Field) -> None:
    expected = standard_order(space, channel_axis="channel" in order)
    if sorted(order) != sorted(expected):
        raise BanachError(
            f"expected an ordering of [{', '.join(expected)}], found [{', '.join(order)}]",
            hint="name each axis of the array once, in the order in which it is stored",
            key=("axes",),
        )
