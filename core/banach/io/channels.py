"""Matches the channels of some arrays with those of a space, by name where they have names."""

from collections.abc import Sequence

import numpy as np

from banach.errors import BanachError, suggest
from banach.io.arranging import Arranged
from banach.io.cases import Indices
from banach.io.units import check_units
from banach.spaces.labels import ChannelLabels
from banach.spaces.types import Field


def match_channels(
    arrays: Sequence[Arranged], space: Field
) -> tuple[Indices, tuple[ChannelLabels, ...]]:
    """Which of the arrays' joined channels each of the space's is, and its labels."""
    found = [channel for index, array in enumerate(arrays) for channel in _channels(index, array)]
    order = _by_name(found, space) if not space.by_position else None
    if order is None:
        order = np.arange(len(found))
    if len(order) != space.channels:
        shapes = ", ".join(str(array.first.content.shape) for array in arrays)
        raise BanachError(
            f"expected {space.channels} channel(s) for {space}, but an array of shape {shapes} "
            f"gives {len(order)}",
            hint="check the space's `domain` and `channels`, or give the order as `axes`",
        )
    channels = tuple(found[index] for index in order)
    if space.labels:
        for channel, trained, name in zip(
            channels, space.labels.channels, space.channel_names, strict=True
        ):
            check_units(channel.units, trained.units, repr(channel.name or name))
    return order, channels


def _channels(index: int, array: Arranged) -> list[ChannelLabels]:
    units, headers = array.first.channel_units(), array.first.headers.get("channel")
    names = headers or [array.labels.name if len(units) == 1 else ""] * len(units)
    return [
        ChannelLabels(array=index, name=name, is_header=bool(headers), units=declared)
        for name, declared in zip(names, units, strict=True)
    ]


def _by_name(found: Sequence[ChannelLabels], space: Field) -> Indices | None:
    """The order that the names give, or None if they say nothing."""
    names = [channel.name for channel in found]
    trained = space.labels.channels if space.labels else ()
    expected = [channel.name for channel in trained]
    for wanted in (expected, space.names):
        if wanted and all(name and names.count(name) == 1 for name in wanted):
            return np.array([names.index(name) for name in wanted])
    headers = [channel.name for channel in found if channel.is_header]
    for channel in trained if headers else ():
        if channel.is_header and channel.name not in names:
            raise BanachError(
                f"there is no {channel.name!r}, which the training data had",
                hint=suggest(channel.name, headers[:40], "names here"),
            )
    # Some have names. They take their own places, and the others keep their order.
    wanted = expected if any(expected) else space.names
    places = {
        index: names.index(name)
        for index, name in enumerate(wanted)
        if name and names.count(name) == 1 and wanted.count(name) == 1
    }
    if not places:
        return None
    is_used = {channel.name for channel in trained if channel.is_header}
    rest = [
        index
        for index, channel in enumerate(found)
        if index not in places.values() and not (is_used and channel.is_header)
    ]
    if len(places) + len(rest) != len(wanted):
        return None
    unnamed = iter(rest)
    return np.array([places[i] if i in places else next(unnamed) for i in range(len(wanted))])
