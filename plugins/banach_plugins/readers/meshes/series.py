"""What every mesh format is read into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import final

import meshio


@final
@dataclass(frozen=True)
class Series:
    """A mesh with its fields, at one time or at several.

    Attributes:
        step: Reads the mesh at the time of the given index.
        times: The times. It is empty for a file of one state.
        declared: The fields that the file says it has. One that a step lacks could not be read.
    """

    step: Callable[[int], meshio.Mesh]
    times: Sequence[float] = ()
    declared: Sequence[str] = ()

    def last(self) -> meshio.Mesh:
        return self.step(max(len(self.times) - 1, 0))
