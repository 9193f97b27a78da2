"""Commands that make and use models. Each imports JAX only once its arguments are sound."""

import sys
import time
from contextlib import nullcontext
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from banach.cli.options import (
    AsJson,
    ModelFolder,
    Overrides,
    Resolutions,
    SpecName,
    parse_resolution,
)
from banach.cli.output import print_json, print_table
from banach.errors import BanachError
from banach.spec.loading import load_spec

if TYPE_CHECKING:
    from banach.model.scoring import Score


def compile_(spec: SpecName, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Compile for the hardware target; report parameters, FLOPs and peak memory."""
    checked = load_spec(spec, overrides or ())
    from banach.training.compilation import compile_spec

    report = compile_spec(checked)
    if as_json:
        print_json(asdict(report))
        return
    print_table(
        [
            ("target", f"{report.devices} x {report.platform}, {report.precision}"),
            ("parameters", report.parameters),
            ("fitted numbers", report.fitted_numbers),
            *report.complexity.rows(),
            ("FLOPs per prediction", report.flops),
            ("peak memory", f"{report.peak_memory_bytes / 2**20:,.1f} MiB"),
            *(("each step", plan) for plan in report.plans),
            ("training steps", report.training_steps),
            ("compile time", f"{report.compile_seconds} s"),
            *report.findings.items(),
        ]
    )


def train(
    spec: SpecName,
    out: Annotated[
        Path | None, typer.Option(help="The model's folder.", show_default="runs/<spec's name>")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")] = False,
    distributed: Annotated[
        bool, typer.Option("--distributed", help="Train with the job's other SLURM tasks.")
    ] = False,
    coordinator: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Rank 0's address, without SLURM.")
    ] = None,
    processes: Annotated[int | None, typer.Option(min=1, help="How many meet there.")] = None,
    rank: Annotated[int | None, typer.Option(min=0, help="This one's number, from 0.")] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Train an operator, save it and report its test error."""
    started = time.monotonic()
    checked = load_spec(spec, overrides or ())
    out = out or Path("runs", Path(spec).stem)
    from banach.model.scoring import evaluate
    from banach.runtime.hosts import among_hosts, host_rank
    from banach.training.run import train

    joins = distributed or (coordinator, processes, rank) != (None, None, None)
    with among_hosts(coordinator, processes, rank) if joins else nullcontext():
        train(checked, out, resume=resume, overwrite=overwrite)
        reports = host_rank() == 0
    if not reports:
        return
    result = {"model": str(out), "seconds": round(time.monotonic() - started, 1)}
    try:
        score = evaluate(out, [f"hardware.platform={checked.hardware.platform}"])
    except BanachError as error:
        score = None
        print(f"warning: the model has no test score: {error}", file=sys.stderr)
    if as_json:
        print_json(result | (asdict(score) if score else {}))
        return
    print(f"Saved {out} after {result['seconds']} s.")
    if score:
        _print_scores([score])


def evaluate(
    folder: ModelFolder,
    resolution: Resolutions = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Report the test error, beside that of always answering with the training mean."""
    shapes = [parse_resolution(text) for text in resolution or ()]
    from banach.model.saving import load
    from banach.model.scoring import score

    model = load(folder, overrides or ())
    scores = [score(model, shape) for shape in shapes] or [score(model)]
    if as_json:
        print_json(asdict(scores[0]) | {"by_resolution": [asdict(each) for each in scores]})
    else:
        _print_scores(scores)


def _print_scores(scores: "list[Score]") -> None:
    print_table(
        (
            (
                "x".join(map(str, s.resolution)) or "-",
                s.samples,
                s.relative_l2,
                s.median,
                s.worst,
                s.mean_baseline,
                *s.by_channel.values(),
            )
            for s in scores
        ),
        (
            "resolution",
            "test samples",
            "relative L2",
            "median",
            "worst",
            "training mean",
            *scores[0].by_channel,
        ),
    )
    if left_out := max(score.seen_in_training for score in scores):
        print(f"Left out: {left_out} test pairs that are also in the training data.")
    if steps := scores[0].by_step:
        print("\nRolled out from each test trajectory's first state:")
        shown = [each for each in steps if each.step.bit_count() == 1 or each is steps[-1]]
        print_table(map(astuple, shown), ("step", "relative L2", "first state kept"))
