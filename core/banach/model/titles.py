"""What a space's channels and axes are called in reports and exports."""

from banach.spaces.types import Field


def channel_names(space: Field) -> list[str]:
    """The spec's name for each channel, or else the one that the training data had."""
    if len(space.names) == space.channels or space.labels is None:
        return list(space.channel_names)
    named = zip(space.labels.channels, space.channel_names, strict=True)
    return [channel.name or fallback for channel, fallback in named]


def channel_units(space: Field) -> list[str]:
    """The units that the training data declared for each channel, or "" where they had none."""
    if space.labels is None:
        return [""] * space.channels
    return [channel.units for channel in space.labels.channels]


def channel_titles(space: Field) -> list[str]:
    """Each channel's name and units, as in `pressure [Pa]`."""
    return list(map(_with_units, channel_names(space), channel_units(space)))


def axis_titles(space: Field) -> list[str]:
    """Each axis's name and units, as in `x [m]`."""
    units = {} if space.labels is None else space.labels.axis_units
    return [_with_units(name, units.get(name, "")) for name in space.domain.names]


def _with_units(name: str, units: str) -> str:
    return f"{name} [{units}]" if units else name
