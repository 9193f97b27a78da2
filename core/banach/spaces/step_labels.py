"""The labels of all that a step reads, from those of its parts, and back."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from banach.spaces.labels import ChannelLabels, Labels
from banach.spaces.stepping import KNOWN_ROLES, Stepping


def input_labels(
    stepping: Stepping,
    state: Labels,
    known: Mapping[str, Sequence[Labels]],
    features: Sequence[str] = (),
) -> Labels:
    """The labels of a step's input.

    Args:
        stepping: What the step reads.
        state: The labels of one state.
        known: For each of the `KNOWN_ROLES`, the labels of each of its arrays.
        features: The names of the channels that are computed from the shape.
    """
    arrays, by_role = list(state.arrays), dict[str, list[ChannelLabels]]()
    for role in KNOWN_ROLES:
        by_role[role] = []
        for labels in known[role]:
            by_role[role] += [c.model_copy(update={"array": len(arrays)}) for c in labels.channels]
            arrays += labels.arrays
    interval = ChannelLabels(array=-1, name="time_step", units=state.axis_units.get("time", ""))
    channels = (
        *state.channels * stepping.history,
        *by_role["forcing"] * (stepping.history + 1),
        *[interval] * (stepping.history if stepping.uneven else 0),
        *by_role["static"],
        *by_role["parameters"],
        *(ChannelLabels(array=-1, name=name) for name in features),
    )
    return state.model_copy(update={"arrays": tuple(arrays), "channels": channels})


def known_labels(
    stepping: Stepping, labels: Labels, state_channels: int, role: str
) -> list[Labels]:
    """From the `labels` of a step's input, those of each array of one of the `KNOWN_ROLES`."""
    layout = stepping.channels(state_channels)
    first = layout.forcing.start if role == "forcing" else layout.constants.start
    if role == "parameters":
        first += len(stepping.static)
    channels = labels.channels[first : first + len(getattr(stepping, role))]
    return [
        Labels(
            arrays=(labels.arrays[index],),
            channels=tuple(channel.model_copy(update={"array": 0}) for channel in own),
        )
        for index, own in groupby(channels, lambda channel: channel.array)
    ]
