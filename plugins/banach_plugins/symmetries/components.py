"""Which axes each component of a vector or a tensor lies along, and so how it turns."""

from collections.abc import Sequence
from itertools import product

from banach import BanachError, Field


def directions(space: Field) -> dict[int, tuple[str, ...]]:
    """For each channel that is a component, its axis or its two axes.

    A vector's components are in the order of the domain's axes. A tensor's are known by the ends
    of their names, as in `sxy`. A direction that is no axis, such as z in a plane, never turns.
    """
    names, found = space.domain.names, dict[int, tuple[str, ...]]()
    pairs = list(product(dict.fromkeys([*names, "x", "y", "z"]), repeat=2))
    for group in space.groups:
        if group.rank == 1 and len(group.channels) < len(names):
            raise _refusal(f"expected the vector {group.name!r} to have a component for each axis")
        for place, channel in enumerate(group.channels):
            name = space.channel_names[channel]
            ends = [pair for pair in pairs if name.endswith(("".join(pair), "_".join(pair)))]
            if group.rank == 1:
                found[channel] = names[place : place + 1]
            elif ends:
                found[channel] = ends[0]
            else:
                raise _refusal(f"the name of {name!r} must end in its two axes, as `s_xy` does")
    return found


def mirror_signs(space: Field, axis: str, *, negate: bool) -> list[int]:
    """Each channel's factor under a mirror: −1 for each time that it lies along the axis.

    With `negate`, the channels that are no components change sign too, as in `negation_signs`.
    """
    along = directions(space)
    scalars = negation_signs(space) if negate else [1] * space.channels
    return [(-1) ** along[c].count(axis) if c in along else sign for c, sign in enumerate(scalars)]


def negation_signs(space: Field) -> list[int]:
    """Each channel's factor under a change of sign. Coefficients and the shape's features stay."""
    kept = {*space.coefficients, *range(space.given_channels, space.channels)}
    return [1 if channel in kept else -1 for channel in range(space.channels)]


def swapped_channels(space: Field, axes: Sequence[str]) -> list[int]:
    """For each channel, the one whose values it takes when two axes are swapped."""
    along, other = directions(space), {axes[0]: axes[1], axes[1]: axes[0]}
    order = list(range(space.channels))
    for group in space.groups:
        channel_of = {along[channel]: channel for channel in group.channels}
        for channel in group.channels:
            image = tuple(other.get(axis, axis) for axis in along[channel])
            # A symmetric tensor stores only one of xy and yx.
            source = channel_of.get(image, channel_of.get(image[::-1]))
            if source is None:
                raise _refusal(f"{group.name!r} has no component {''.join(image)} to swap with")
            order[channel] = source if image != along[channel] else channel
    return order


def _refusal(message: str) -> BanachError:
    return BanachError(message, hint="name all its components by their axes, or leave this out")
