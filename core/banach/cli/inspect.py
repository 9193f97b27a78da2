"""`banach inspect`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from banach.cli.options import AsJson
from banach.cli.output import print_json, print_table

if TYPE_CHECKING:
    from banach.tools.draft.inspection import Coordinate, Description

#: A wider table's other columns are shown only with --json.
_MOST_COLUMNS = 30


def inspect(
    file: Annotated[Path, typer.Argument(help="A file of arrays.")], as_json: AsJson = False
) -> None:
    """List a file's arrays: shapes, units, ranges, missing values and coordinates."""
    from banach.tools.draft.inspection import inspect

    described = inspect(file)
    if as_json:
        print_json({"arrays": [asdict(each) for each in described]})
        return
    arrays = [each for each in described if each.column_of is None]
    columns = [each for each in described if each.column_of is not None]
    print_table(
        map(_row, [*arrays, *columns[:_MOST_COLUMNS]]),
        ("key", "shape", "type", "units", "least", "greatest", "missing", "note"),
    )
    if len(columns) > _MOST_COLUMNS:
        print(f"... and {len(columns) - _MOST_COLUMNS} more columns, which --json lists")
    # Most arrays of a file share their coordinates, so each is shown once.
    coordinates = dict.fromkeys(pair for each in arrays for pair in each.coordinates.items())
    if coordinates:
        print()
        rows = [_coordinate_row(name, coordinate) for name, coordinate in coordinates]
        print_table(rows, ("coordinate", "first", "last", "units", "boundary"))


def _row(array: "Description") -> tuple[str, ...]:
    sizes = [str(size) for size in array.shape]
    for axis, name in enumerate(array.axes or ()):
        if not name.startswith("dim_"):
            sizes[axis] += f" {name}"
    return (
        array.key or "-",
        " x ".join(sizes) or ("" if array.dtype == "object" else "scalar"),
        array.dtype,
        array.units or "",
        _value(array.least),
        _value(array.greatest),
        f"{100 * array.missing:.3g}%" if array.missing else "",
        array.note,
    )


def _coordinate_row(name: str, coordinate: "Coordinate") -> tuple[str, ...]:
    boundary = {True: "periodic", False: "not periodic", None: ""}[coordinate.periodic]
    return name, _value(coordinate.first), _value(coordinate.last), coordinate.units or "", boundary


def _value(value: float | str | None) -> str:
    if value is None:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)
