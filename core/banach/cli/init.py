"""`banach init`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from banach.cli.options import AsJson, check_free, parse_array, parse_axes, parse_files
from banach.cli.output import print_json
from banach.errors import BanachError, suggest
from banach.spaces.domains import Placement
from banach.tools.draft.request import EVERY_AXIS, Request, SideRequest
from banach.tools.spec_text import check_yaml_name

Axes = Annotated[
    list[str] | None,
    typer.Option(metavar="NAMES", help="The order of axes, as in x,sample. Once for each array."),
]
PointSet = Annotated[
    str | None,
    typer.Option(metavar="FILE[:KEY]", help="Where scattered values are. KEY may be a list: x,y."),
]


def init(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE [FILE]", help="Inputs, then outputs if apart; or patterns."),
    ],
    input_keys: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="KEY", help="An input array or column. May be repeated."),
    ] = None,
    output_keys: Annotated[
        list[str] | None,
        typer.Option(
            "--output",
            metavar="KEY",
            help="An output. May be repeated. One that is an input too is a state in time.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The spec to write.")] = Path("spec.yaml"),
    input_axes: Axes = None,
    output_axes: Axes = None,
    input_points: PointSet = None,
    output_points: PointSet = None,
    cells: Annotated[
        str | None,
        typer.Option(metavar="FILE[:KEY]", help="The nodes of each cell, for shapes in arrays."),
    ] = None,
    parameters: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table with a row for each shape or run.")
    ] = None,
    history: Annotated[
        int, typer.Option(min=1, max=256, help="How many states a step in time reads.")
    ] = 1,
    grid: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="nodes, left or cells; or by axis: x=cells,y=left."),
    ] = None,
    periodic: Annotated[
        str | None, typer.Option(metavar="AXES", help="The axes that wrap round: x,y, all or none.")
    ] = None,
    missing: Annotated[
        float | None, typer.Option(metavar="VALUE", help="A value that stands for a missing one.")
    ] = None,
    join: Annotated[
        Literal["name", "order"], typer.Option(help="How inputs are paired with outputs.")
    ] = "name",
    minutes: Annotated[
        float, typer.Option(min=0, help="How long to try each network; 0 tries none.")
    ] = 0.2,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draft a spec for your files, and pick its method by a quick cross-validation."""
    check_yaml_name(out)
    check_free(out, overwrite=overwrite)
    request = Request(
        files=tuple(files),
        input=_parse_side(input_keys, input_axes, input_points),
        output=_parse_side(output_keys, output_axes, output_points),
        grid=_parse_grid(grid),
        periodic=_parse_periodic(periodic),
        missing=missing,
        join=join,
        parameters=parameters,
        cells=parse_array(cells) if cells else None,
        history=history,
    )
    from banach.tools.draft.draft import write_draft

    draft = write_draft(request, out, minutes)
    if as_json:
        ratios, failures = draft.selection.ratios, draft.selection.failures
        print_json({"out": str(out), "cross_validation": ratios, "failures": failures})
    else:
        print(f"{draft.text}\nWrote {out}. Next: banach train {shlex.quote(str(out))}")


def _parse_side(keys: list[str] | None, axes: list[str] | None, points: str | None) -> SideRequest:
    located = None
    coordinate_files: tuple[Path, ...] = ()
    if points:
        file, key = parse_array(points)
        located = (file, tuple(key.split(",")) if key else ())
        if len(parse_files(file)) > 1:
            located, coordinate_files = None, tuple(parse_files(file))
    return SideRequest(
        keys=tuple(dict.fromkeys(keys or [])),
        axes=tuple(tuple(parse_axes(order) or []) for order in axes or []),
        points=located,
        coordinate_files=coordinate_files,
    )


def _parse_grid(text: str | None) -> dict[str, Placement]:
    kinds: dict[str, Placement] = {kind: kind for kind in get_args(Placement)}
    placements = {}
    for item in parse_axes(text) or []:
        axis, _, kind = item.rpartition("=")
        if kind not in kinds:
            hint = suggest(kind, kinds, "kinds")
            raise BanachError(f"no kind of grid {kind!r}", hint=hint, place="--grid")
        placements[axis or EVERY_AXIS] = kinds[kind]
    return placements


def _parse_periodic(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    return () if text == "none" else tuple(parse_axes(text) or [])
