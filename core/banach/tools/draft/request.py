"""What a user asks of `banach init`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias, final

from banach.spaces.domains import Placement

#: A file or a pattern, or several files whose samples are joined.
Files: TypeAlias = Path | tuple[Path, ...]

#: In `Request.grid` and `Request.periodic`, this name stands for every axis.
EVERY_AXIS = "all"


@final
@dataclass(frozen=True)
class SideRequest:
    """What was said about the inputs, or about the outputs.

    Attributes:
        keys: The arrays or the table's columns to use. With none, the file's only entry is used.
        axes: The names of the stored axes: one order for each key, or one for all of one shape.
        points: The file that holds the coordinates of scattered values, and their keys in it.
        coordinate_files: In place of `points`, a file for each coordinate of some shapes.
    """

    keys: tuple[str, ...] = ()
    axes: tuple[tuple[str, ...], ...] = ()
    points: tuple[Path, tuple[str, ...]] | None = None
    coordinate_files: tuple[Path, ...] = ()


@final
@dataclass(frozen=True)
class Request:
    """Everything that a draft is made from.

    Attributes:
        files: The files or patterns as they were given: those of the inputs, then of the outputs.
        input: What was said about the inputs.
        output: What was said about the outputs.
        grid: Where evenly spaced values sit, by the name of their axis.
        periodic: The axes that wrap round. With None, the labels or else the values decide.
        missing: A value that stands for a missing one.
        join: With "order", inputs and outputs are paired by position, whatever their names.
        parameters: A table with a row for each shape or run.
        cells: The file that holds the nodes of each cell of the shapes, and their key in it.
        history: For a step in time, the number of successive states that it reads.
    """

    files: tuple[Path, ...]
    input: SideRequest = SideRequest()
    output: SideRequest = SideRequest()
    grid: Mapping[str, Placement] = field(default_factory=dict)
    periodic: tuple[str, ...] | None = None
    missing: float | None = None
    join: Literal["name", "order"] = "name"
    parameters: Path | None = None
    cells: tuple[Path, str | None] | None = None
    history: int = 1

    @property
    def coordinate_files(self) -> tuple[Path, ...]:
        """A file for each coordinate of the shapes, if that is how they are stored."""
        return self.input.coordinate_files or self.output.coordinate_files
