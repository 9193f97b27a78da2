"""`banach inspect`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from banach.cli.options import AsJson
from banach.cli.output import print_json, print_table


def inspect(
    file: Annotated[Path, typer.Argument(help="A file of arrays.")], as_json: AsJson = False
) -> None:
    """List a file's arrays: shapes, ranges, missing values, and likely coordinates."""
    from banach.tools.draft.inspection import inspect

    arrays = inspect(file)
    if as_json:
        print_json({"arrays": [asdict(each) for each in arrays]})
        return
    rows = (
        (
            each.key or "-",
            " x ".join(
                f"{size} {name}".strip()
                for size, name in zip(each.shape, each.axes or [""] * len(each.shape), strict=True)
            )
            or "scalar",
            each.dtype,
            *("" if value is None else f"{value:.6g}" for value in (each.least, each.greatest)),
            f"{100 * each.missing:.3g}%" if each.missing else "",
            each.note,
        )
        for each in arrays
    )
    print_table(rows, ("key", "shape", "type", "least", "greatest", "missing", "note"))
