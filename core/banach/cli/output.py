"""Results go to standard output, and all else to standard error. No text is read as markup."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def print_table(rows: Iterable[Sequence[object]], headers: Sequence[str] = ()) -> None:
    table = Table(
        *(Column(Text(header)) for header in headers),
        box=None,
        show_header=bool(headers),
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200  # a pipe has no width to wrap to
    console.print(table)


def exit_on_failures(failures: Mapping[str, Mapping[int, str]]) -> None:
    """Print an experiment's failed runs, by name and seed. If there are any, exit with status 1."""
    for name, by_seed in failures.items():
        for seed, failure in by_seed.items():
            print(f"failed: {name}, seed {seed}: {failure}", file=sys.stderr)
    if any(failures.values()):
        raise typer.Exit(1)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)
