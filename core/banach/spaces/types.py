"""The types that the checker infers through the three stages."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, final

from banach.spaces.domains import Domain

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
class Field:
    """A function on a domain, at any resolution. Its value is a `Sampled`.

    On a domain with no axes it is a list of scalars, one for each channel.
    """

    domain: Domain
    channels: int = 1
    layout: Layout = "grid"
    #: Whether some of its values may be missing.
    masked: bool = False

    @property
    def form(self) -> Form:
        return self.layout if self.domain.axes else "scalars"

    def __str__(self) -> str:
        if self.form == "scalars":
            return f"Scalars({self.channels})"
        notes = "; scattered" * (self.layout == "points") + "; masked" * self.masked
        return f"Field({self.domain}; {self.channels} channel{'s' * (self.channels > 1)}{notes})"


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
