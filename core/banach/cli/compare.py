"""`banach compare`."""

import json
from dataclasses import asdict
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Annotated

import typer

from banach.cli.options import AsJson, Overrides, Resolutions, parse_resolution
from banach.cli.output import exit_on_failures, print_json, print_table
from banach.errors import BanachError
from banach.spec.loading import load_spec

if TYPE_CHECKING:
    from banach.tools.experiments.comparison import Method


def compare(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC...", help="Files or bundled names.")],
    out: Annotated[Path, typer.Option(help="Where runs and results go.")] = Path("runs/compare"),
    problem: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Use this spec's spaces and data for all.")
    ] = None,
    minutes: Annotated[float, typer.Option(min=1e-4, max=1e6, help="Each run's time budget.")] = 1,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each method.")] = 3,
    resolution: Resolutions = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Train specs on the same data for the same time. Repeat the command to resume."""
    shared = load_spec(problem).model_dump(mode="json") if problem else {}
    changes = [f"{key}={json.dumps(shared[key])}" for key in ("input", "output", "data") if shared]
    named = {Path(spec).stem: load_spec(spec, [*changes, *(overrides or ())]) for spec in specs}
    if len(named) < len(specs):
        raise BanachError("two specs have the same name", hint="rename one of the files")
    shapes = [parse_resolution(text) for text in resolution or ()]
    from banach.tools.experiments.comparison import PLOT, RESULTS, compare

    methods = compare(named, out, minutes=minutes, seeds=seeds, resolutions=shapes)
    if as_json:
        print_json({"methods": [asdict(method) for method in methods], "plot": str(out / PLOT)})
    elif finished := [method for method in methods if method.runs]:
        _print_methods(sorted(finished, key=lambda method: method.errors.mean()))
        print(f"Wrote {out / RESULTS} and {out / PLOT}.")
    exit_on_failures({method.name: method.failures for method in methods})


def _print_methods(methods: "list[Method]") -> None:
    scores = methods[0].runs[0].scores
    rows: list[list[object]] = [
        [
            method.name,
            method.runs[0].parameters,
            mean(run.training_seconds for run in method.runs),
            1000 * mean(run.inference_seconds for run in method.runs),
            *(
                f"{errors.mean():.3g}" + (f" ± {errors.std(ddof=1):.1g}" if len(errors) > 1 else "")
                for errors in method.errors.T
            ),
        ]
        for method in methods
    ]
    rows.append(["training mean", "", "", "", *(score.mean_baseline for score in scores)])
    grids = (f"error at {'x'.join(map(str, score.resolution))}" for score in scores)
    print_table(rows, ("method", "parameters", "training, s", "inference, ms", *grids))
