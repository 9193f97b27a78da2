"""`banach tune`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from banach.cli.options import AsJson, Overrides, SpecName, parse_values
from banach.cli.output import print_json, print_table
from banach.components.ranges import Between, OneOf, Range
from banach.errors import BanachError

if TYPE_CHECKING:
    from banach.tools.tune.search import Tuning

_SHOWN = 5


def tune(
    spec: SpecName,
    minutes: Annotated[float, typer.Option(help="The time for the whole search.")] = 10,
    out: Annotated[Path, typer.Option(help="The spec to write.")] = Path("best.yaml"),
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=RANGE", help="A key's range, as LOW:HIGH or as V1,V2,..."),
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", metavar="NAME", help="Also try this method or spec, or `all`."),
    ] = None,
    overrides: Overrides = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")] = False,
    as_json: AsJson = False,
) -> None:
    """Search for better settings on validation data. Repeat the command to resume."""
    ranges = {key: _as_range(values) for key, values in parse_values(vary or []).items()}
    from banach.tools.tune.search import tune

    result = tune(
        spec,
        out,
        minutes=minutes,
        vary=ranges,
        methods=[name for listed in methods or () for name in listed.split(",")],
        overrides=overrides or (),
        overwrite=overwrite,
    )
    if as_json:
        print_json(asdict(result) | {"out": str(out), "plot": str(result.plot)})
        return
    _print_best(result)
    print(f"\n{out.read_text(encoding='utf-8')}")
    print(f"Wrote {out} and {result.plot}. Next: banach train {shlex.quote(str(out))}")


def _as_range(values: list[Any]) -> Range:
    """One value LOW:HIGH is a range of numbers. YAML reads it as a mapping if it has a space."""
    first = values[0]
    if len(values) == 1 and isinstance(first, dict) and len(first) == 1 and "kind" not in first:
        first = ":".join(map(str, *first.items()))
    if len(values) > 1 or not isinstance(first, str) or ":" not in first:
        return OneOf(tuple(values))
    try:
        low, high = (
            int(end) if end.strip().isdecimal() else float(end) for end in first.split(":")
        )
    except ValueError:
        message = f"expected two numbers as LOW:HIGH, found {first[:80]!r}"
        hint = "for example, --vary training.batch_size=4:32"
        raise BanachError(message, hint=hint, place="--vary") from None
    return Between(low, high)


def _print_best(result: "Tuning") -> None:
    given, *others = result.trials
    finished = [each for each in others if each.error is not None and not each.is_repeat]
    rows = []
    for trial in [given, *sorted(finished, key=lambda each: each.error or 0)[:_SHOWN]]:
        marks = [word for word, n in (("given", 0), ("chosen", result.best)) if trial.number == n]
        again = result.last_round.get(trial.number, "")
        errors = ["failed" if each is None else each for each in (trial.error, again)]
        rows.append([trial.number, *errors, trial.seconds, ", ".join(marks)])
    print(f"Errors are the {result.measure}.")
    print_table(rows, ("trial", "error", "trained again", "seconds", ""))
