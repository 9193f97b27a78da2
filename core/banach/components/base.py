"""The base class of everything that a plugin can provide."""

from collections.abc import Iterator
from typing import ClassVar

from banach.settings import Settings, values_in


class Component(Settings):
    """The settings of one pluggable part, such as an encoder or a source of data.

    A plugin may define a role of its own, by deriving a base class from this one.

    Attributes:
        role: What the part does, such as `encoder`. The base class of each role sets it.
        kind: The name by which a spec selects the part. Each final class sets it.
    """

    role: ClassVar[str]
    kind: ClassVar[str]


def components_in(value: object) -> Iterator[Component]:
    """Every component in some settings, however deeply nested."""
    return (each for each in values_in(value) if isinstance(each, Component))
