"""`banach report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from banach.cli.options import (
    AsJson,
    ModelFolder,
    Overrides,
)
from banach.cli.output import print_json
from banach.errors import BanachError

if TYPE_CHECKING:
    pass


def report(
    folder: ModelFolder,
    out: Annotated[
        Path | None, typer.Option(help="The page.", show_default="DIR/report.html")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML page: errors beside baselines, learning curves and pictures of cases."""
    out = out or folder / "report.html"
    if out.suffix not in (".html", ".htm"):
        raise BanachError(f"expected a name that ends in .html, found {out}", place="--out")
    from banach.io.storage import write_atomically
    from banach.model.model import load
    from banach.model.report.report import report

    page, errors = report(load(folder, overrides or ()), folder)
    write_atomically(out, page.encode())
    if as_json:
        print_json({"out": str(out), **errors})
    else:
        print(f"Wrote {out}.")
