"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from banach.errors import BanachError
from banach.io.patterns import files_of
from banach.spec.document import parse

SpecName = Annotated[
    str, typer.Argument(metavar="SPEC", help="A YAML or JSON file, or a bundled spec's name.")
]
ModelFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `train` wrote.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key, as in training.epochs=50."),
]
Resolution = Annotated[
    str | None, typer.Option(metavar="N", help="Points on each axis: 128, or 128x64.")
]
Resolutions = Annotated[
    list[str] | None,
    typer.Option(metavar="N", help="Points on each axis: 128, or 128x64. May be repeated."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def parse_resolution(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(size) for size in text.lower().replace(",", "x").split("x"))
    except ValueError:
        message = f"expected a number of points, such as 128 or 128x64, found {text!r}"
        raise BanachError(message, place="--resolution") from None


def parse_axes(text: str | None) -> list[str] | None:
    return [name.strip() for name in text.strip("[]").split(",")] if text else None


def parse_values(options: list[str]) -> dict[str, list[Any]]:
    """The values of each `--vary KEY=V1,V2,...`, by key."""
    listed: dict[str, list[Any]] = {}
    for option in options:
        key, _, text = (part.strip() for part in option.partition("="))
        values = parse(f"[{text}]".encode(errors="replace"), "--vary")[0]
        if len(values) == 1 and isinstance(values[0], list):  # they were already in brackets
            values = values[0]
        if not (key and values):
            raise BanachError(
                f"expected KEY=V1,V2,..., found {option[:80]!r}",
                hint="for example, --vary training.batch_size=8,16,32",
                place="--vary",
            )
        if key in listed:
            raise BanachError("expected each key once", hint="join its values", place="--vary")
        listed[key] = values
    return listed


def parse_files(file: Path) -> list[Path]:
    """The files of X.npy,Y.npy. A name that is not such a list is one file."""
    files = [Path(name) for name in str(file).split(",")]
    return files if not file.exists() and all(each.is_file() for each in files) else [file]


def parse_array(text: str) -> tuple[Path, str | None]:
    """FILE, or FILE:KEY. The file may be a pattern."""
    file, colon, key = text.rpartition(":")
    if colon and file and files_of(Path(file))[0].exists():
        return Path(file), key
    return Path(text), None


def check_free(path: Path, *, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise BanachError(
            "already exists", hint="choose another --out, or add --overwrite", place=str(path)
        )
