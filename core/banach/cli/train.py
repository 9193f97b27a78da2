"""`banach train`."""

import time
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from banach.cli.evaluate import print_scores
from banach.cli.options import AsJson, Overrides, SpecName
from banach.cli.output import print_error, print_json
from banach.errors import BanachError
from banach.spec.loading import load_spec


def train(
    spec: SpecName,
    out: Annotated[
        Path | None, typer.Option(help="The model's folder.", show_default="runs/<spec's name>")
    ] = None,
    start: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="A model to fine-tune.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace what is there, once this has finished.")
    ] = False,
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
    from banach.model.model import evaluate
    from banach.runtime.hosts import among_hosts, host_rank
    from banach.training.run import train

    joins = distributed or (coordinator, processes, rank) != (None, None, None)
    with among_hosts(coordinator, processes, rank) if joins else nullcontext():
        train(checked, out, start=start, resume=resume, overwrite=overwrite)
        if host_rank() > 0:
            return
        result = {"model": str(out), "seconds": round(time.monotonic() - started, 1)}
        try:
            score = evaluate(out, [f"hardware.platform={checked.hardware.platform}"])
        except BanachError as error:
            score = None
            print_error(f"warning: the model has no test score: {error}")
    if as_json:
        print_json(result | (asdict(score) if score else {}))
        return
    print(f"Saved {out} after {result['seconds']} s.")
    if score:
        print_scores([score])
