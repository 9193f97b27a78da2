"""Results go to standard output, and all else to standard error. No text is read as markup."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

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


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)
