"""The types that the checker infers through the three stages."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias, final

from banach.spaces.domains import Domain
from banach.spaces.features import feature_parts
from banach.spaces.labels import Labels

Layout = Literal["grid", "points"]
Form = Literal["grid", "points", "scalars"]


@final
@dataclass(frozen=True)
class Vector:
    """A fixed number of reals. Its value is an array of shape (size,)."""

    size: int

    def __str__(self) -> str:
        return f"Vector({self.size})"


@final
@dataclass(frozen=True)
class Quantity:
    """One physical field within a space: a scalar, or the components of a vector or a tensor.

    Attributes:
        name: The channel's name, or the vector's or tensor's.
        channels: The indices of its channels, which share one unit.
        rank: 0 for a scalar, 1 for a vector and 2 for a tensor.
    """

    name: str
    channels: tuple[int, ...]
    rank: int = 0


@final
@dataclass(frozen=True)
class Field:
    """A function on a domain, at any resolution. Its value is a `Sampled`.

    On a domain with no axes it is a list of scalars, one for each channel.
    """

    domain: Domain
    channels: int = 1
    layout: Layout = "grid"
    #: Whether some of its values may be missing.
    masked: bool = False
    # What follows describes a user's data. It is no part of the type, so it is not compared.
    #: The names of the channels that the data give, if the spec gives them.
    names: tuple[str, ...] = field(default=(), compare=False, repr=False)
    #: The vectors and tensors among the channels.
    groups: tuple[Quantity, ...] = field(default=(), compare=False, repr=False)
    #: What the training data were called, once they have been read.
    labels: Labels | None = field(default=None, compare=False, repr=False)
    #: Whether arrays are read by position, whatever their coordinates, headers and case names.
    by_position: bool = field(default=False, compare=False, repr=False)
    #: False if it is unknown where a grid's points sit, so that no other mesh can be used.
    is_placed: bool = field(default=True, compare=False, repr=False)
    #: What is computed from the shape: `distance`, `normal`, `neighbours`, or the constant
    #: `shape`. These channels follow those that the data give.
    features: tuple[str, ...] = field(default=(), compare=False, repr=False)
    #: The parts of the boundary whose distances are the last channels.
    tags: tuple[str, ...] = field(default=(), compare=False, repr=False)
    #: The channels that keep their sign when a symmetry changes the state's, as a viscosity does.
    coefficients: tuple[int, ...] = field(default=(), compare=False, repr=False)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of the channels that are computed from the shape."""
        parts = feature_parts(self.features, self.domain.names)
        names = [name for part in parts for name in part.channels]
        return *names, *(f"distance_to_{tag}" for tag in self.tags)

    @property
    def given_channels(self) -> int:
        """How many channels the data give."""
        return self.channels - len(self.feature_names)

    def without_features(self) -> "Field":
        """The space of the channels that the data give."""
        count, labels = self.given_channels, self.labels
        return replace(
            self,
            channels=count,
            groups=tuple(group for group in self.groups if max(group.channels) < count),
            labels=labels and labels.model_copy(update={"channels": labels.channels[:count]}),
            features=(),
            tags=(),
        )

    @property
    def channel_names(self) -> tuple[str, ...]:
        given = self.names
        if len(given) != self.given_channels:
            given = tuple(f"channel {index}" for index in range(self.given_channels))
        return *given, *self.feature_names

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        """Its physical fields, in the order of their channels. Each channel is in exactly one."""
        grouped = {channel for group in self.groups for channel in group.channels}
        scalars = [
            Quantity(name, (channel,))
            for channel, name in enumerate(self.channel_names)
            if channel not in grouped
        ]
        return tuple(sorted([*self.groups, *scalars], key=lambda each: min(each.channels)))

    @property
    def form(self) -> Form:
        return self.layout if self.domain.axes else "scalars"

    def __str__(self) -> str:
        if self.form == "scalars":
            return f"Scalars({self.channels})"
        channels = "1 channel" if self.channels == 1 else f"{self.channels} channels"
        parts = [str(self.domain), channels]
        if self.layout == "points":
            parts.append("scattered")
        if self.masked:
            parts.append("masked")
        return f"Field({'; '.join(parts)})"


@final
@dataclass(frozen=True)
class Particles:
    """Particles that carry named numbers.

    The value is a `Sampled` with a channel for each attribute, on the grid where they started.
    """

    domain: Domain
    attributes: tuple[str, ...]

    def __str__(self) -> str:
        return f"Particles({self.domain}; {', '.join(self.attributes)})"


Type: TypeAlias = Vector | Field | Particles
