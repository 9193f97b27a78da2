"""What a grid solver gives back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, final

if TYPE_CHECKING:
    from banach import Grid
    from banach.geometry import Floats

#: Without a tolerance, the error that is aimed at and the most that is answered, as shares of the
#: range of u.
AIM, ACCEPTED = 1e-3, 0.1


@final
@dataclass(frozen=True)
class Snapshot:
    """A solution at one time, on an even grid that covers the equation's box.

    Attributes:
        grid: The grid.
        values: Of the grid's shape.
        error: An estimate of the largest error of the scheme and of the data's sampling.
        doubt: How much further each value may be off, since it depends on u beyond the box.
    """

    grid: Grid
    values: Floats
    error: float
    doubt: Floats
