"""Commands that put a trained model to use."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from banach.cli.options import (
    AsJson,
    ModelFolder,
    Overrides,
    parse_array,
    parse_axes,
    parse_resolution,
)
from banach.cli.output import print_json
from banach.errors import BanachError, SpecError

if TYPE_CHECKING:
    from banach.geometry.grids import Floats

Resolution = Annotated[
    str | None, typer.Option(metavar="N", help="Points on each axis: 128, or 128x64.")
]


class FormatName(StrEnum):
    STABLEHLO = "stablehlo"
    ONNX = "onnx"


def predict(
    folder: ModelFolder,
    files: Annotated[
        list[Path], typer.Option("--input", help="The inputs. Repeat it to join channels.")
    ],
    out: Annotated[Path, typer.Option(help="The npy file to write.")],
    key: Annotated[
        list[str] | None, typer.Option(help="Their key. By default, training's.")
    ] = None,
    axes: Annotated[str | None, typer.Option(help="The inputs' order, as in x,sample.")] = None,
    input_points: Annotated[
        str | None, typer.Option(metavar="FILE[:KEY]", help="Where scattered inputs are.")
    ] = None,
    resolution: Resolution = None,
    points: Annotated[
        str | None, typer.Option(metavar="FILE[:KEY]", help="Where to answer: (count, dimension).")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, max=10**5, help="Roll out this many steps.")
    ] = None,
    interval: Annotated[
        float | None, typer.Option(metavar="LEVEL", help="Also write bounds, such as for 0.9.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Apply a model. The output's axes are (sample, *domain axes, channel)."""
    shape = parse_resolution(resolution) if resolution else None
    given, asked = (parse_array(text) if text else None for text in (input_points, points))
    bounds = [out.with_suffix(f".{end}.npy") for end in ("lower", "upper") if interval is not None]
    _check_targets([out, *bounds], [*files, *(each[0] for each in (given, asked) if each)])
    if steps and bounds:
        raise BanachError("an interval holds for one step only", hint="leave out --steps")
    import numpy as np

    from banach.io.arrays import Part
    from banach.io.entries import find_entry
    from banach.io.storage import write_npy
    from banach.model.inputs import parts_in, read_inputs
    from banach.model.prediction import answer
    from banach.model.saving import load

    model = load(folder, overrides or ())
    widths = None if interval is None else model.interval(interval)
    parts, beside = parts_in(model.metadata, files, key or (), parse_axes(axes))
    inputs, order = read_inputs(
        model.operator, model.metadata, parts, Part([find_entry(*given)]) if given else beside
    )
    chunks = [
        answer(
            model.operator,
            inputs,
            order,
            shape,
            Part([find_entry(*asked)]) if asked else None,
            steps,
        )
    ]
    written = write_npy(out, chunks, len(inputs) if "sample" in order else None)
    unusual = np.flatnonzero(model.metadata.trust.is_unusual(inputs)).tolist()
    result: dict[str, Any] = {"out": str(out), "shape": written, "unusual_samples": unusual}
    if widths is not None:
        _write_bounds(out, bounds, widths)
        result |= {"half_widths": widths.tolist(), "bounds": list(map(str, bounds))}
    if unusual:
        print(
            f"warning: {len(unusual)} inputs are unlike the training data, "
            f"so do not trust their outputs: samples {unusual[:20]}",
            file=sys.stderr,
        )
    if as_json:
        print_json(result)
        return
    print(f"Wrote {out}, of shape {written}.")
    if widths is not None:
        print(f"Wrote {bounds[0]} and {bounds[1]}: ±{', ±'.join(f'{w:.3g}' for w in widths)}.")


def _check_targets(targets: list[Path], sources: list[Path]) -> None:
    if targets[0].suffix != ".npy":
        raise BanachError(f"expected a name that ends in .npy, found {targets[0]}", place="--out")
    for target in filter(Path.exists, targets):
        if any(source.exists() and source.samefile(target) for source in sources):
            raise BanachError(
                f"{target} is also an input", hint="choose another name", place="--out"
            )


def _write_bounds(out: Path, bounds: list[Path], widths: "Floats") -> None:
    import numpy as np

    from banach.data.streams import spans
    from banach.io.storage import write_npy

    values = np.atleast_1d(np.load(out, mmap_mode="r"))
    for path, sign in zip(bounds, (-1, 1), strict=True):
        rows = spans(len(values), values.shape[1:])
        write_npy(
            path,
            (values[span] + (sign * widths).astype(values.dtype) for span in rows),
            len(values),
        )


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
    from banach.model.report.report import report
    from banach.model.saving import load

    page, errors = report(load(folder, overrides or ()), folder)
    write_atomically(out, page.encode())
    if as_json:
        print_json({"out": str(out), **errors})
    else:
        print(f"Wrote {out}.")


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
    from banach.model.saving import load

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
