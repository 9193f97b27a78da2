"""What a step in time reads beside the present state, and the order of those channels."""

from dataclasses import dataclass, replace
from typing import NamedTuple, final

from banach.spaces.types import Field, Quantity

#: What may be known of a run beside its states. Each is a field of `Stepping`.
KNOWN_ROLES = ("parameters", "static", "forcing")


class StepChannels(NamedTuple):
    """Where each part is among the channels that a step reads. Earlier frames come first.

    Attributes:
        states: The states of the history.
        forcing: The forcing at each frame of the history, and at the frame to predict.
        intervals: With uneven times, the time from each frame of the history to the next.
        constants: The static fields, then the parameters, then any features of the shape.
        present: The last of the states.
    """

    states: slice
    forcing: slice
    intervals: slice
    constants: slice
    present: slice


@final
@dataclass(frozen=True)
class Stepping:
    """What the next state depends on. Only the state is predicted: all else is known.

    Attributes:
        history: The number of successive states that a step reads.
        parameters: The names of the numbers that each run has.
        static: The names of the channels that vary in space and never in time.
        forcing: The names of the channels that are known at every time.
        vectors: The names of the components of each vector among those three.
        uneven: Whether steps differ in length, so that their lengths are inputs too.
    """

    history: int = 1
    parameters: tuple[str, ...] = ()
    static: tuple[str, ...] = ()
    forcing: tuple[str, ...] = ()
    vectors: tuple[tuple[str, ...], ...] = ()
    uneven: bool = False

    def channels(self, state_channels: int) -> StepChannels:
        """The layout of a step's input, for a state of so many channels."""
        states = self.history * state_channels
        forcing = states + (self.history + 1) * len(self.forcing)
        intervals = forcing + (self.history if self.uneven else 0)
        return StepChannels(
            states=slice(0, states),
            forcing=slice(states, forcing),
            intervals=slice(forcing, intervals),
            constants=slice(intervals, None),
            present=slice(states - state_channels, states),
        )

    def last_state(self, state_channels: int) -> slice:
        """The channels of a step's input that hold the present state."""
        return self.channels(state_channels).present

    def input_space(self, state: Field) -> Field:
        """The space that a step reads, given that of one state with any features of its shape."""
        if self == Stepping():
            return state
        plain = state.without_features()
        names: list[str] = []
        groups: list[Quantity] = []

        def add(channels: tuple[str, ...], among: list[Quantity], prefix: str = "") -> None:
            groups.extend(_moved(group, len(names), prefix) for group in among)
            names.extend(prefix + name for name in channels)

        for prefix in self.prefixes:
            add(self._state_names(state), list(plain.groups), prefix)
        for prefix in (*self.prefixes, "next_"):
            add(self.forcing, self._vectors_among(self.forcing), prefix)
        first_coefficient = len(names)
        for prefix in self.prefixes if self.uneven else ():
            add(("time_step",), [], prefix)
        constants = (*self.static, *self.parameters)
        add(constants, self._vectors_among(constants))

        added = len(names) - plain.channels
        groups += [_moved(group, added) for group in state.groups if group not in plain.groups]
        return replace(
            state,
            channels=state.channels + added,
            names=tuple(names),
            groups=tuple(groups),
            coefficients=tuple(range(first_coefficient, state.channels + added)),
        )

    @property
    def prefixes(self) -> tuple[str, ...]:
        """What the names of each frame's channels begin with. The present frame's are plain."""
        return *(f"back{count}_" for count in range(self.history - 1, 0, -1)), ""

    def _state_names(self, state: Field) -> tuple[str, ...]:
        """The spec's names for a state's channels, or else those that the training data had."""
        names = state.channel_names[: state.given_channels]
        if state.names or state.labels is None:
            return names
        trained = state.labels.channels[self.last_state(len(names))]
        if len(trained) != len(names):
            return names
        return tuple(channel.name or name for channel, name in zip(trained, names, strict=True))

    def _vectors_among(self, names: tuple[str, ...]) -> list[Quantity]:
        return [
            Quantity(f"({', '.join(vector)})", tuple(map(names.index, vector)), rank=1)
            for vector in self.vectors
            if set(vector) <= set(names)
        ]


def _moved(group: Quantity, offset: int, prefix: str = "") -> Quantity:
    channels = tuple(channel + offset for channel in group.channels)
    return Quantity(prefix + group.name, channels, group.rank)
