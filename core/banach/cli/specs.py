"""Commands that need no data, and so import neither JAX nor NumPy."""

from typing import Annotated, Any

import typer

from banach.cli.options import AsJson, Overrides
from banach.cli.output import print_json, print_table
from banach.components.stages import STAGES
from banach.errors import BanachError, SpecError, suggest
from banach.spec.bundled import bundled_specs
from banach.spec.loading import load_spec
from banach.spec.schema import json_schema


def validate(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC...", help="Files or bundled names.")],
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Type-check specs, and show the types that flow through their stages."""
    results: list[dict[str, Any]] = []
    errors: list[BanachError] = []
    for name in specs:
        try:
            spec = load_spec(name, overrides or ())
        except BanachError as error:
            found = error.errors if isinstance(error, SpecError) else (error,)
            errors += found
            results.append({"spec": name, "valid": False, "errors": [str(e) for e in found]})
            continue
        types = dict(zip(("input", *STAGES), map(str, spec.types), strict=True))
        results.append({"spec": name, "valid": True, "types": types})
        if not as_json:
            print(f"{name}: valid")
            kinds = {role: f"{getattr(spec, role).kind} ->" for role in STAGES}
            print_table((f"  {role}", kinds.get(role, ""), text) for role, text in types.items())
    if as_json:
        print_json({"valid": not errors, "specs": results})
    if errors:
        raise SpecError(errors)


def specs(
    name: Annotated[str | None, typer.Argument(help="Print this spec, to copy and edit.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the bundled specs, or print one."""
    texts = {known: path.read_text(encoding="utf-8") for known, path in bundled_specs().items()}
    summaries = {known: text.partition("\n")[0].removeprefix("# ") for known, text in texts.items()}
    if name is not None and name not in texts:
        raise BanachError(f"no bundled spec {name!r}", hint=suggest(name, texts, "bundled specs"))
    if as_json:
        print_json(
            summaries if name is None else load_spec(bundled_specs()[name]).model_dump(mode="json")
        )
    elif name is None:
        print_table(summaries.items())
    else:
        print(texts[name], end="")


def schema(as_json: AsJson = True) -> None:
    """Print the JSON Schema of specs, installed plugins included."""
    print_json(json_schema())
