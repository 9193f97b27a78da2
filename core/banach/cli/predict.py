"""`banach predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from banach.cli.options import (
    AsJson,
    ModelFolder,
    Overrides,
    Resolution,
    parse_array,
    parse_axes,
    parse_resolution,
)
from banach.cli.output import print_json
from banach.errors import BanachError

if TYPE_CHECKING:
    from banach.geometry.grids import Floats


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
    from banach.io.old_entries import find_entry
    from banach.io.storage import write_npy
    from banach.model.inputs import parts_in, read_inputs
    from banach.model.model import load
    from banach.model.prediction import answer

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
