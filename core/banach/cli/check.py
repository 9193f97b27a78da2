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
    from banach.tools.check.counterexamples import CheckOptions, Verdict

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
    from banach.tools.check.counterexamples import CheckOptions

    options = CheckOptions(examples, seed, law, subject, replayed)
    if target:
        result, failures = _check_one(target, overrides or [], options, as_json)
    else:
        result, failures = _check_many(options, combinations, laws, plugin, as_json)
    if as_json:
        print_json({"passed": not failures, **result, "failures": failures})
    else:
        for failure in failures:
            print(f"\nThe {failure['subject']} breaks '{failure['law']}': {failure['reason']}")
            print(f"  counterexample: {json.dumps(failure['case'])}")
            print(f"  replay: {failure['replay']}")
    if failures:
        raise typer.Exit(1)


def _check_one(
    target: str, overrides: list[str], options: "CheckOptions", as_json: bool
) -> tuple[dict[str, Any], list[Failure]]:
    """Check a spec or a model. Returns the result for `--json`, and the failures."""
    from banach.tools.check.runner import check, check_model

    # A folder that merely shares a bundled spec's name is not a model.
    is_bundled = target in bundled_specs() and not Path(target, "manifest.json").exists()
    if Path(target).is_dir() and not is_bundled:
        verdicts = check_model(target, overrides, options)
    else:
        verdicts = check(load_spec(target, overrides), options)
    if not as_json:
        _print_verdicts(verdicts)
    result = {"verdicts": [asdict(verdict) for verdict in verdicts]}
    return result, _failures(verdicts, target, overrides)


def _print_verdicts(verdicts: "list[Verdict]") -> None:
    """Print a table with a row for each law and a column for each subject."""
    subjects = dict.fromkeys(verdict.subject for verdict in verdicts)
    statuses: dict[str, list[str]] = {}
    for verdict in verdicts:
        shown = "FAILED" if verdict.status == "failed" else verdict.status
        statuses.setdefault(verdict.law, []).append(shown)
    print_table([[law, *row] for law, row in statuses.items()], ("law", *subjects))
    refusals = [verdict.reason for verdict in verdicts if verdict.status == "refused"]
    for reason in dict.fromkeys(refusals):
        print(f"Refused: {reason}")


def _check_many(
    options: "CheckOptions", combinations: int, laws: int, plugin: str | None, as_json: bool
) -> tuple[dict[str, Any], list[Failure]]:
    """Check random specs. Returns the result for `--json`, and the failures."""
    from banach.tools.check.combinations import check_combinations

    counts: dict[str, Counter[str]] = {law: Counter() for law in installed().kinds("law")}
    refusals: Counter[str] = Counter()
    failures = []
    drawn = 0
    # To replay a failure, every section is overridden, so any bundled spec serves as the base.
    base = next(iter(bundled_specs()))
    for sections, verdicts in check_combinations(
        installed(), options, combinations=combinations, laws=laws, plugin=plugin
    ):
        drawn += 1
        for verdict in verdicts:
            counts[verdict.law][verdict.status] += 1
        refusals.update({verdict.reason for verdict in verdicts if verdict.status == "refused"})
        overrides = [f"{key}={json.dumps(value)}" for key, value in sections.items()]
        for failure in _failures(verdicts, base, overrides):
            # Shown at once, since the whole run may take long.
            print(f"{failure['law']} failed: {failure['replay']}", file=sys.stderr)
            failures.append(failure)
    if not drawn:
        raise BanachError("no combination fits these stages", hint="check a spec that uses them")
    if not as_json:
        statuses = ("passed", "failed", "refused")
        rows = [[law, *(count[status] for status in statuses)] for law, count in counts.items()]
        print_table(rows, ("law", *statuses))
        for reason, count in refusals.most_common():
            print(f"Refused in {count}: {reason}")
        print(f"Checked {drawn} combinations.")
    return {"combinations": drawn, "laws": counts, "refusals": refusals}, failures


def _failures(verdicts: "list[Verdict]", target: str, overrides: list[str]) -> list[Failure]:
    """The failed verdicts, each with a command that replays it."""
    failures = []
    for verdict in verdicts:
        if verdict.status != "failed":
            continue
        words = ["banach", "check", target, *(f"--set={override}" for override in overrides)]
        words += ["--law", verdict.law, "--subject", verdict.subject]
        if verdict.case:
            words += ["--case", json.dumps(verdict.case)]
        failures.append(asdict(verdict) | {"replay": shlex.join(words)})
    return failures
