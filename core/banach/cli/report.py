"""`banach report`."""

from pathlib import Path
from typing import Annotated

import typer

from banach.cli.options import AsJson, ModelFolder, Overrides
from banach.cli.output import print_json
from banach.model.manifest import files_in
from banach.spec.files import check_not_read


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
    check_not_read([out], files_in(folder))
    from banach.model.model import load

    page = load(folder, overrides or ()).report(out, name=folder.resolve().name)
    if as_json:
        print_json({"out": str(out), **page.errors})
    else:
        print(f"Wrote {out}.")
