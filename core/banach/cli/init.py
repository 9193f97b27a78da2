"""`banach init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from banach.cli.options import AsJson, check_free, parse_array, parse_axes
from banach.cli.output import print_json
from banach.errors import BanachError

Axes = Annotated[str | None, typer.Option(metavar="NAMES", help="Its order, as in x,sample.")]
PointSet = Annotated[str | None, typer.Option(metavar="FILE[:KEY]", help="Where its values are.")]


def init(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE [FILE]", help="Inputs, then outputs if apart.")
    ],
    input_key: Annotated[
        str | None, typer.Option("--input", metavar="KEY", help="The inputs.")
    ] = None,
    output_key: Annotated[
        str | None,
        typer.Option(
            "--output", metavar="KEY", help="The outputs. The inputs' key means the next step."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The spec to write.")] = Path("spec.yaml"),
    input_axes: Axes = None,
    output_axes: Axes = None,
    input_points: PointSet = None,
    output_points: PointSet = None,
    minutes: Annotated[
        float, typer.Option(min=0, help="How long to try each network; 0 tries none.")
    ] = 0.2,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draft a spec for your file, and pick its method by a quick cross-validation."""
    if len(files) > 2:
        raise BanachError(
            f"expected one or two files, found {len(files)}", hint="join more in the spec"
        )
    if out.suffix not in (".yaml", ".yml"):
        raise BanachError(f"expected a name that ends in .yaml, found {out}", place="--out")
    check_free(out, overwrite=overwrite)
    from banach.io.storage import write_atomically
    from banach.tools.draft.axes import Array
    from banach.tools.draft.draft import draft

    inputs, outputs = (
        Array(side, file, key, parse_axes(axes), parse_array(points) if points else None)
        for side, file, key, axes, points in (
            ("input", files[0], input_key, input_axes, input_points),
            ("output", files[-1], output_key, output_axes, output_points),
        )
    )
    text, errors = draft(inputs, outputs, out.parent, minutes)
    write_atomically(out, text.encode())
    if as_json:
        print_json({"out": str(out), "cross_validation": errors})
    else:
        print(f"{text}\nWrote {out}. Next: banach train {shlex.quote(str(out))}")
