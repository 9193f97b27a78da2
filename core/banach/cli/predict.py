"""`banach predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from banach.cli.answers import Extras, Times, WantsPaths, parse_question, print_answers
from banach.cli.options import (
    AsJson,
    ModelFolder,
    Overrides,
    Resolution,
    parse_array,
    parse_axes,
    parse_files,
    parse_resolution,
)
from banach.cli.output import print_json
from banach.cli.residuals import Refine, print_residuals, residuals_as_json
from banach.errors import BanachError
from banach.spec.files import check_not_read

if TYPE_CHECKING:
    from banach.io.points import LabelledPoints

_POINTS = "FILE[:KEY]"


def predict(
    folder: ModelFolder,
    out: Annotated[
        Path,
        typer.Option(
            help="A .npy, .npz, .nc, .zarr, .mat, .h5 or .csv file; for meshes, a folder or .pvd."
        ),
    ],
    inputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--input", help="The inputs: a file or a pattern. Repeat it to join channels."
        ),
    ] = None,
    parameters: Annotated[
        Path | None, typer.Option(help="A table of loads or materials, with a row for each case.")
    ] = None,
    key: Annotated[
        list[str] | None, typer.Option(help="Their key. By default, training's.")
    ] = None,
    axes: Annotated[
        str | None, typer.Option(help="The order of unnamed axes, as in x,sample.")
    ] = None,
    input_points: Annotated[
        str | None,
        typer.Option(
            metavar=_POINTS, help="Where scattered inputs are, or a shape as bare points."
        ),
    ] = None,
    resolution: Resolution = None,
    points: Annotated[
        str | None, typer.Option(metavar=_POINTS, help="Where to answer: (count, dimension).")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, max=10**5, help="Roll out this many steps.")
    ] = None,
    parameter: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="One parameter of a rollout.")
    ] = None,
    static: Annotated[
        list[Path] | None, typer.Option(help="A rollout's fields that never change.")
    ] = None,
    forcing: Annotated[
        list[Path] | None, typer.Option(help="A rollout's forcing, from its start to its end.")
    ] = None,
    time_step: Annotated[
        float | None, typer.Option(help="A step's length, for a model of uneven times.")
    ] = None,
    interval: Annotated[
        float | None, typer.Option(metavar="LEVEL", help="Also write bounds, such as for 0.9.")
    ] = None,
    times: Times = None,
    extras: Extras = None,
    paths: WantsPaths = False,
    refine: Refine = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Apply a model, and write its outputs with their names, coordinates and units."""
    shape = parse_resolution(resolution) if resolution else None
    from banach.io.mesh_series import series_targets, step_files
    from banach.io.roles import is_mesh_file
    from banach.io.writing import writer_for
    from banach.model.inputs import Inputs
    from banach.model.manifest import files_in
    from banach.model.model import load
    from banach.model.prediction import Prediction, Request

    files, tables = inputs or [], [parameters] if parameters else []
    is_folder = out.suffix.lower() in ("", ".pvd") or (
        out.is_dir() and any(map(is_mesh_file, files))
    )
    targets = [] if is_folder else list(writer_for(out).files(out))
    model = load(folder, overrides or ())
    point_files = [parse_files(parse_array(text)[0]) for text in (input_points, points) if text]
    read = [model.spec, files, tables, static or [], forcing or [], point_files]
    read.append(files_in(folder))
    check_not_read(targets, read)
    if model.spec.problem.stepping is None:
        files, tables = [*files, *tables], []
    given = Inputs.in_files(model.spec, files, key or (), parse_axes(axes), _points(input_points))
    values = [dict(map(_named_value, parameter)), *tables] if parameter else tables
    given = given.knowing(time_step, parameters=values, static=static, forcing=forcing)
    request = Request(
        shape,
        _points(points),
        steps,
        interval,
        parse_question(times, extras),
        paths,
        refine,
        with_residuals=True,
    )
    prediction = Prediction.plan(model.operator, model.metadata, given, request)
    if is_folder:
        targets = series_targets(prediction.layout, out)
        check_not_read([*targets, *(file for each in targets for file in step_files(each))], read)
        written = prediction.write_meshes(out)
    else:
        written = prediction.write(out)

    if prediction.answers is not None:
        print_answers(prediction, out, written, as_json=as_json)
        return
    unusual = prediction.unusual.nonzero()[0].tolist()
    if unusual:
        print(
            f"warning: {len(unusual)} inputs are unlike the training data, "
            f"so do not trust their outputs: samples {unusual[:20]}",
            file=sys.stderr,
        )
    if prediction.blow_up is not None:
        kept = prediction.blow_up.step - 1
        prediction.blow_up.message += f". The {kept} step(s) before it are in {out}"
        raise prediction.blow_up
    result: dict[str, Any] = {
        "out": str(out),
        "shape": prediction.layout.array_shape,
        "unusual_samples": unusual,
    }
    if prediction.half_widths is not None:
        result["half_widths"] = prediction.half_widths.tolist()
        result["bounds"] = [str(file) for file in written if file != out and not is_folder]
    if prediction.evidence is not None:
        result |= residuals_as_json(prediction.evidence)
    if as_json:
        print_json(result)
        return
    if is_folder and steps:
        print(f"Wrote {steps} steps for ParaView: {', '.join(map(str, written[:20]))}.")
    elif is_folder:
        print(f"Wrote {len(written)} meshes to {out}, with the predicted fields added.")
    else:
        print(f"Wrote {out}, of shape {result['shape']}.")
    if out.suffix == ".npy" and len(prediction.layout.query.shape) > 1:
        print(
            f"Its grid's axes are in the order {', '.join(prediction.layout.space.domain.names)}."
        )
    if prediction.evidence is not None:
        print_residuals(prediction.evidence)
    if prediction.half_widths is not None:
        by_step = prediction.half_widths.reshape(-1, prediction.half_widths.shape[-1])
        widths = ", ".join(f"±{width:.3g}" for width in by_step[-1])
        widths += " at the last step" if len(by_step) > 1 else ""
        print(f"Wrote its bounds to {' and '.join(result['bounds'] or [str(out)])}: {widths}.")


def _named_value(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        message = f"expected NAME=VALUE with a number, found {text!r}"
        raise BanachError(message, place="--parameter") from None


def _points(text: str | None) -> "LabelledPoints | None":
    """From FILE, FILE:KEY or, with an array for each axis, FILE:X,Y or X.npy,Y.npy."""
    if text is None:
        return None
    from banach.io.opening import LabelledArray
    from banach.io.points import LabelledPoints

    file, key = parse_array(text)
    keys = key.split(",") if key else [None]
    return LabelledPoints(
        [LabelledArray.in_files(path, each) for path in parse_files(file) for each in keys]
    )
