"""`banach export`."""

from collections.abc import Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from banach.cli.options import AsJson, ModelFolder, Overrides, Resolution, parse_resolution
from banach.cli.output import print_json, print_table
from banach.errors import BanachError, SpecError
from banach.model.manifest import files_in
from banach.spec.files import check_not_read

if TYPE_CHECKING:
    from banach.model.export.exporting import Export


class FormatName(StrEnum):
    STABLEHLO = "stablehlo"
    ONNX = "onnx"


class ElementType(StrEnum):
    FLOAT32 = "float32"
    FLOAT64 = "float64"


def export(
    folder: ModelFolder,
    formats: Annotated[
        list[FormatName] | None, typer.Option("--format", show_default="both")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder to write to.", show_default="DIR")
    ] = None,
    resolution: Resolution = None,
    input_type: Annotated[
        ElementType | None,
        typer.Option(help="What the export takes.", show_default="float32, if that is enough"),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, max=10**4, help="Export a rollout of this many steps.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Export to StableHLO and ONNX, in physical units. Each is reloaded and compared first."""
    shape = parse_resolution(resolution) if resolution else None
    out = out or folder
    from banach.model.export.exporting import export_files
    from banach.model.model import load

    files = export_files(out, [name.value for name in formats or FormatName], steps)
    check_not_read(files.values(), files_in(folder))
    model = load(folder, overrides or ())
    exports: dict[str, Export] = {}
    errors: dict[str, BanachError] = {}
    # One at a time, so that a format that fails does not stop the other.
    for name in files:
        try:
            exports |= model.export(
                out, formats=name, resolution=shape, input_type=input_type, steps=steps
            )
        except BanachError as error:
            errors[str(error)] = error
    if as_json:
        print_json({name: asdict(each) for name, each in exports.items()})
    elif exports:
        _print_exports(list(exports.values()))
    if errors:
        raise SpecError(list(errors.values()))


def _print_exports(exports: "Sequence[Export]") -> None:
    for each in exports:
        print(f"Wrote {each.file}, within {each.difference:.1g} of each field's variation.")
    layout = asdict(exports[0])  # all formats have the same
    rows = []
    for side in ("input", "output"):
        shape = ", ".join(str(size or "any") for size in (None, *layout[f"{side}_shape"]))
        axes = ", ".join(["sample", *layout[f"{side}_axes"]])
        channels = ", ".join(layout[f"{side}_channels"])
        rows.append((side, layout[f"{side}_type"], f"({shape})", f"({axes})", channels))
    print_table(rows, ("", "type", "shape", "axes", "channels"))
