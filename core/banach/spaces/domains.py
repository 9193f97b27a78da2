"""Boxes with named axes."""

from dataclasses import dataclass
from typing import Literal, final

Placement = Literal["nodes", "left", "cells"]


@final
@dataclass(frozen=True)
class Axis:
    """An interval, and where a uniform grid puts its points on it.

    `nodes` includes both ends, `left` leaves out the upper end, and `cells` takes cell centres.
    """

    name: str
    lower: float = 0.0
    upper: float = 1.0
    periodic: bool = False
    placement: Placement = "nodes"

    @property
    def length(self) -> float:
        return self.upper - self.lower

    @property
    def offset(self) -> float:
        """The distance from the lower end to a grid's first point, in cells."""
        return 0.5 if self.placement == "cells" else 0.0

    def cells(self, points: int) -> int:
        """The number of spacings that span the axis on a grid of `points`."""
        return points - 1 if self.placement == "nodes" else points

    def __str__(self) -> str:
        interval = f"{self.name} in [{self.lower:g}, {self.upper:g}]"
        return f"{interval} periodic" if self.periodic else interval


@final
@dataclass(frozen=True)
class Domain:
    """A box. Its axes are in the arrays' order."""

    axes: tuple[Axis, ...]

    @property
    def dimension(self) -> int:
        return len(self.axes)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    def same_box(self, other: "Domain") -> bool:
        """Whether the two cover the same region, whatever their grids and periodicity."""
        mine, theirs = ([(a.name, a.lower, a.upper) for a in box.axes] for box in (self, other))
        return mine == theirs

    def __str__(self) -> str:
        return ", ".join(map(str, self.axes))
