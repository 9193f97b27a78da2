"""What the training data were called, so that later data can be matched to them by name."""

from typing import Literal, final

from banach.settings import Settings


@final
class ArrayLabels(Settings):
    """The labels of one of the arrays whose channels make up a space."""

    name: str
    """Its key in its file, or its name in Python. It is empty if it had none."""
    dimensions: tuple[str, ...]
    """What it called its axes, in its own order."""
    axes: tuple[str, ...]
    """What each of those is here: `sample`, `time`, an axis of the domain, `point` or `channel`."""
    headers: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (Pydantic copies it)
    """The names along any axis that had them, such as a table's column headers."""
    categories: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """For each text column of a table, its values. Each value is a channel of zeros and ones."""


@final
class ChannelLabels(Settings):
    """The labels of one channel."""

    array: int
    """The index of the array that it came from, or -1 for a feature of the shape."""
    name: str = ""
    """Its header, or else the name of its array if that has no other channel."""
    is_header: bool = False
    """Whether the name is a header, which later data must then have too."""
    units: str = ""
    """The units that it declared."""


@final
class Labels(Settings):
    """The labels of a space's training data. Training fills them in."""

    arrays: tuple[ArrayLabels, ...]
    """One for each array."""
    channels: tuple[ChannelLabels, ...]
    """One for each of the space's channels."""
    axis_units: dict[str, str] = {}  # noqa: RUF012
    """For each axis that had coordinates, the units that they declared."""
    stretched: dict[str, tuple[float, ...]] = {}  # noqa: RUF012
    """For each axis whose points were not the spec's even ones, where they were, from 0 to 1."""
    falling: tuple[str, ...] = ()
    """The axes that were stored with falling coordinates."""
    location: Literal["point", "cell"] = "point"
    """Whether values on a mesh were at its nodes, or at its cells' centres."""
    sizes: tuple[float, float] | None = None
    """The least and the greatest diagonal of the box round a shape."""
    time_step: float | None = None
    """The time between the states of a trajectory, if their times were given."""
