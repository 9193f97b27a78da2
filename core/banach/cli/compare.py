"""`banach compare`."""

from dataclasses import asdict
from pathlib import Path
from statistics import mean, stdev
from typing import TYPE_CHECKING, Annotated

import typer

from banach.cli.options import AsJson, Overrides, Resolutions, parse_resolution
from banach.cli.output import exit_on_failures, print_json, print_table

if TYPE_CHECKING:
    from banach.tools.experiments.comparison import ComparedMethod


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
    shapes = [parse_resolution(text) for text in resolution or ()]
    from banach.tools.experiments.comparison import PLOT, RESULTS, compare, load_specs, ranked

    named = load_specs(specs, out, problem, overrides or ())
    methods = compare(named, out, minutes=minutes, seeds=seeds, resolutions=shapes)
    if as_json:
        print_json({"methods": [asdict(method) for method in methods], "plot": str(out / PLOT)})
    elif finished := ranked(methods):
        _print_methods(finished)
        print(f"Wrote {out / RESULTS} and {out / PLOT}.")
    exit_on_failures({method.name: method.failures for method in methods})


def _print_methods(methods: "list[tuple[int | None, ComparedMethod]]") -> None:
    scores = methods[0][1].runs[0].scores
    rows: list[list[object]] = []
    for rank, method in methods:
        training = mean(run.training_seconds for run in method.runs)
        inference = 1000 * mean(run.inference_seconds for run in method.runs)
        errors = [_with_deviation(list(column)) for column in method.errors.T]
        ratio = mean(score.ratio_to_mean for run in method.runs for score in run.scores)
        costs = [method.runs[0].parameters, training, inference]
        rows.append([method.name, *costs, *errors, ratio, rank or ""])
    rows.append(["training mean", "", "", "", *(score.mean_baseline for score in scores), 1, ""])
    grids = [f"error at {'x'.join(map(str, score.resolution))}" for score in scores]
    headers = ("method", "parameters", "training, s", "inference, ms", *grids, "ratio to mean")
    print_table(rows, (*headers, "rank"))


def _with_deviation(errors: list[float]) -> str:
    if len(errors) == 1:
        return f"{errors[0]:.3g}"
    return f"{mean(errors):.3g} ± {stdev(errors):.1g}"
