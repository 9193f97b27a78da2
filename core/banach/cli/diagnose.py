"""`banach diagnose`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from banach.cli.options import AsJson, ModelFolder, Overrides
from banach.cli.output import print_json, print_table
from banach.errors import BanachError

if TYPE_CHECKING:
    pass


def diagnose(
    folder: ModelFolder,
    out: Annotated[
        Path | None, typer.Option(help="The picture.", show_default="DIR/error-budget.png")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Split a model's error by cause, and suggest one setting to change."""
    if out and out.suffix != ".png":
        raise BanachError(f"expected a name that ends in .png, found {out}", place="--out")
    from banach.io.storage import write_atomically
    from banach.model.diagnosis.findings import diagnose
    from banach.model.diagnosis.picture import picture
    from banach.model.manifest import BUDGET
    from banach.model.pictures import png

    found, out = diagnose(folder, overrides or ()), out or folder / BUDGET
    write_atomically(out, png(picture(found)))
    if as_json:
        print_json(asdict(found) | {"plot": str(out)})
        return
    parts = [
        (part.name, f"not defined: {part.note}" if part.error is None else part.error)
        for part in found.parts
    ]
    print_table([*parts, (f"all, on {found.measured_on}", found.error)], ("part", "relative L2"))
    print()
    print_table(found.facts())
    print(f"\nBottleneck: {found.bottleneck}. {found.reason}")
    if found.next_step:
        print(f"Next, train with: --set {found.next_step}")
    print(f"Wrote {out}.")
