"""`banach diagnose`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from banach.cli.options import AsJson, ModelFolder, Overrides
from banach.cli.output import print_json, print_table
from banach.errors import BanachError
from banach.model.manifest import BUDGET, files_in
from banach.spec.files import check_not_read


def diagnose(
    folder: ModelFolder,
    out: Annotated[
        Path | None, typer.Option(help="The picture.", show_default="DIR/error-budget.png")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Split a model's error by cause, and suggest one setting to change."""
    out = out or folder / BUDGET
    if out.suffix != ".png":
        raise BanachError(f"expected a name that ends in .png, found {out}", place="--out")
    from banach.io.storage import write_atomically
    from banach.model.diagnosis.picture import picture
    from banach.model.diagnosis.results import BUDGET_HEADERS
    from banach.model.model import load
    from banach.model.pictures import png

    model = load(folder, overrides or ())
    check_not_read([out], model.spec, files_in(folder))
    found = model.diagnose()
    write_atomically(out, png(picture(found)))
    if as_json:
        print_json(asdict(found) | {"plot": str(out)})
        return
    print_table(found.budget(), BUDGET_HEADERS)
    print()
    print_table(found.facts())
    print()
    if found.bottleneck is None:
        print(found.reason)
    else:
        print(f"Bottleneck: {found.bottleneck}. {found.reason}")
    if found.next_step:
        print(f"Next, train with: --set {found.next_step}")
    print(f"Wrote {out}.")
