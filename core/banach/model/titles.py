"""What a space's channels and axes are called in reports and exports."""

from banach.spaces.types import Field


def channel_names(space: Field) -> list[str]:
    """The spec's name for each channel, or else the one that the training data had."""
    names = list(space.channel_names)
    if len(space.names) != space.given_channels and space.labels is not None:
        for index, channel in enumerate(space.labels.channels):
            names[index] = channel.name or names[index]
    return names


def channel_units(space: Field) -> list[str]:
    """The units that the training data declared for each channel, or "" where they had none."""
    declared = [] if space.labels is None else [each.units for each in space.labels.channels]
    return declared + [""] * (space.channels - len(declared))


def channel_titles(space: Field) -> list[str]:
    """Each channel's name and units, as in `pressure [Pa]`."""
    return list(map(_with_units, channel_names(space), channel_units(space)))


def axis_titles(space: Field) -> list[str]:
    """Each axis's name and units, as in `x [m]`."""
    units = {} if space.labels is None else space.labels.axis_units
    return [_with_units(name, units.get(name, "")) for name in space.domain.names]


def _with_units(name: str, units: str) -> str:
    return f"{name} [{units}]" if units else name


def field_names(space: Field) -> list[str]:
    """The name of each of a space's physical fields."""
    names = channel_names(space)
    return [each.name if each.rank else names[each.channels[0]] for each in space.quantities]
