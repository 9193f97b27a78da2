"""`banach check`."""

import json
import shlex
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from banach.cli.options import AsJson, Overrides
from banach.cli.output import print_json, print_table
from banach.components.registry import installed
from banach.errors import BanachError
from banach.runtime.quick_compilation import prefer_quick_compilation
from banach.spec.bundled import bundled_specs
from banach.spec.document import parse
from banach.spec.loading import load_spec

if TYPE_CHECKING:
    from banach.tools.check.runner import Search, Verdict

Failure = dict[str, Any]


def check(
    target: Annotated[
        str | None, typer.Argument(metavar="[SPEC|DIR]", help="A spec, or a trained model.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Draw combinations of spaces and installed stages.")
    ] = False,
    plugin: Annotated[str | None, typer.Option(help="As --all, for this package's stages.")] = None,
    combinations: Annotated[int, typer.Option(min=1, max=10**5, help="How many to draw.")] = 30,
    laws: Annotated[int, typer.Option(min=0, help="How many laws to draw for each.")] = 3,
    examples: Annotated[int, typer.Option(min=1, help="Examples of each law.")] = 4,
    seed: Annotated[int, typer.Option(help="Decides what is drawn.")] = 0,
    law: Annotated[str | None, typer.Option(help="Test only this law.")] = None,
    subject: Annotated[str | None, typer.Option(help="A role, operator or source.")] = None,
    case: Annotated[str | None, typer.Option(help="Replay this counterexample.")] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Property-test the laws that stages must obey, and those that they claim."""
    if bool(target) == bool(everything or plugin):
        raise BanachError("expected either a spec or a model, or else --all or --plugin")
    if not target and (law or subject or overrides):
        raise BanachError("--law, --subject and --set need a spec or a model")
    replayed = parse(case.encode(), "--case")[0] if case else None
    if case and not (isinstance(replayed, dict) and law):
        raise BanachError("expected a mapping, and a --law to test it on", place="--case")
    prefer_quick_compilation()
    from banach.tools.check.runner import Search

    search = Search(examples, seed, law, subject, replayed)
    if target:
        result, failures = _check_one(target, overrides or [], search, as_json)
    else:
        result, failures = _check_many(search, combinations, laws, plugin, as_json)
    if as_json:
        print_json({"passed": not failures, **result, "failures": failures})
    for failure in [] if as_json else failures:
        print(f"\nThe {failure['subject']} breaks '{failure['law']}': {failure['reason']}")
        print(f"  counterexample: {json.dumps(failure['case'])}\n  replay: {failure['replay']}")
    if failures:
        raise typer.Exit(1)


def _check_one(
    target: str, overrides: list[str], search: "Search", as_json: bool
) -> tuple[dict[str, Any], list[Failure]]:
    from banach.tools.check.runner import check, check_model

    # A folder that merely shares a bundled spec's name is not a model.
    is_spec = target in bundled_specs() and not Path(target, "manifest.json").exists()
    if Path(target).is_dir() and not is_spec:
        verdicts = check_model(target, overrides, search)
    else:
        verdicts = check(load_spec(target, overrides), search)
    if not as_json:
        laws = dict.fromkeys(verdict.law for verdict in verdicts)
        rows = ([law, *(_shown(v.status) for v in verdicts if v.law == law)] for law in laws)
        print_table(rows, ("law", *dict.fromkeys(verdict.subject for verdict in verdicts)))
        for reason in dict.fromkeys(v.reason for v in verdicts if v.status == "refused"):
            print(f"Refused: {reason}")
    return {"verdicts": list(map(asdict, verdicts))}, _failures(verdicts, target, overrides)


def _check_many(
    search: "Search", combinations: int, laws: int, plugin: str | None, as_json: bool
) -> tuple[dict[str, Any], list[Failure]]:
    from banach.tools.check.survey import survey

    tally: dict[str, Counter[str]] = {law: Counter() for law in installed().kinds("law")}
    failures, drawn = [], 0
    for spec, verdicts in survey(
        installed(), search, combinations=combinations, laws=laws, plugin=plugin
    ):
        drawn += 1
        for verdict in verdicts:
            tally[verdict.law][verdict.status] += 1
        # Every section is replaced, so any bundled spec serves as the base.
        changes = [f"{key}={json.dumps(value)}" for key, value in spec.items()]
        found = _failures(verdicts, next(iter(bundled_specs())), changes)
        for failure in found:  # a long run's user need not wait for its end
            print(f"{failure['law']} failed: {failure['replay']}", file=sys.stderr)
        failures += found
    if not drawn:
        raise BanachError("no combination fits these stages", hint="check a spec that uses them")
    if not as_json:
        statuses = ("passed", "failed", "refused")
        rows = ([law, *(counts[s] for s in statuses)] for law, counts in tally.items())
        print_table(rows, ("law", *statuses))
        print(f"Checked {drawn} combinations.")
    return {"combinations": drawn, "laws": tally}, failures


def _failures(verdicts: "list[Verdict]", target: str, overrides: list[str]) -> list[Failure]:
    def replay(verdict: "Verdict") -> str:
        words = ["banach", "check", target, *(f"--set={change}" for change in overrides)]
        words += ["--law", verdict.law, "--subject", verdict.subject]
        return shlex.join(words + ["--case", json.dumps(verdict.case)] * bool(verdict.case))

    return [asdict(v) | {"replay": replay(v)} for v in verdicts if v.status == "failed"]


def _shown(status: str) -> str:
    return status.upper() if status == "failed" else status
