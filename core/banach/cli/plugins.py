"""`banach plugins` and `banach plugins new`."""

import inspect
import re
from importlib import resources
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from banach.cli.options import AsJson
from banach.cli.output import print_error, print_json, print_table
from banach.components.registry import API_VERSION, installed
from banach.errors import BanachError

#: Each template, and where it goes.
_SCAFFOLD = {
    "pyproject.toml": "pyproject.toml",
    "settings.py": "src/$package/__init__.py",
    "modules.py": "src/$package/modules.py",
    "test_laws.py": "tests/test_laws.py",
}


def plugins(context: typer.Context, as_json: AsJson = False) -> None:
    """List the installed components, or start a plugin with `plugins new NAME`."""
    if context.invoked_subcommand:
        return
    registry = installed()
    components = [
        {
            "role": entry.component.role,
            "kind": entry.component.kind,
            "distribution": f"{entry.distribution} {entry.version}",
            "summary": (inspect.getdoc(entry.component) or "").partition("\n")[0],
        }
        for entry in sorted(registry, key=lambda entry: entry.component.role)
    ]
    if as_json:
        print_json({"components": components, "faults": registry.faults})
    else:
        print_table((list(row.values()) for row in components), ("role", "kind", "from", "summary"))
    for fault in registry.faults:
        print_error(f"warning: {fault}")


def new(
    name: Annotated[str, typer.Argument(help="Such as banach-moments, for a kind `moments`.")],
    as_json: AsJson = False,
) -> None:
    """Write an installable package, NAME, with a working encoder and its test."""
    kind = re.sub("^banach[-_]", "", name).replace("_", "-")
    if not re.fullmatch("[a-z][a-z0-9]*(-[a-z0-9]+)*", kind) or kind in ("banach", "plugins"):
        hint = "use lower-case letters, digits and hyphens, as in banach-moments"
        raise BanachError(f"{name!r} cannot name a plugin", hint=hint)
    if (folder := Path(name)).exists():
        raise BanachError("already exists", hint="choose another name", place=name)
    if holder := installed().entry("encoder", kind):
        message = f"{holder.distribution} already has an encoder {kind!r}"
        raise BanachError(message, hint="choose another name")
    words = {
        "kind": kind,
        "distribution": name,
        "package": f"banach_{kind.replace('-', '_')}",
        "stage": f"{kind.title().replace('-', '')}Encoder",
        "api_version": API_VERSION,
    }
    for template, place in _SCAFFOLD.items():
        text = (resources.files("banach.cli") / "scaffold" / f"{template}.in").read_text("utf-8")
        path = folder / Template(place).substitute(words)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(words), "utf-8")
    if as_json:
        print_json({"folder": name, "kind": kind})
    else:
        print(f"Wrote {name}. Next:\n  pip install -e ./{name}\n  banach check --plugin {name}")
