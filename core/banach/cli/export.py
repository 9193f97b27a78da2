"""`banach export`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from banach.cli.options import (
    AsJson,
    ModelFolder,
    Overrides,
    Resolution,
    parse_resolution,
)
from banach.cli.output import print_json
from banach.errors import BanachError, SpecError

if TYPE_CHECKING:
    pass


class FormatName(StrEnum):
    STABLEHLO = "stablehlo"
    ONNX = "onnx"


def export(
    folder: ModelFolder,
    formats: Annotated[
        list[FormatName] | None, typer.Option("--format", show_default="both")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder to write to.", show_default="DIR")
    ] = None,
    resolution: Resolution = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Export to StableHLO and ONNX, in physical units. Each is reloaded and compared first."""
    shape = parse_resolution(resolution) if resolution else None
    from banach.io.storage import write_atomically
    from banach.model.exporting import FORMATS, export
    from banach.model.model import load

    model, results, errors = load(folder, overrides or ()), {}, []
    for name in map(str, formats or FormatName):
        try:
            done = export(model, name, shape)
        except BanachError as error:
            errors.append(error)
            continue
        write_atomically(path := (out or folder) / f"model{FORMATS[name].suffix}", done.content)
        results[name] = {
            "file": str(path),
            "input_shape": done.input_shape,
            "output_shape": done.output_shape,
            "difference": done.difference,
        }
        if not as_json:
            print(
                f"Wrote {path}: each sample {done.input_shape} -> {done.output_shape}, "
                f"within {done.difference:.1g} of the model."
            )
    if as_json:
        print_json(results)
    if errors:
        raise SpecError(errors)
