"""Results go to standard output, and all else to standard error. No text is read as markup."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, final

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

#: What a terminal obeys and does not show: control codes, and marks that reorder the text.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line of text with its control characters written out, as `\\x1b` or `\\n`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """Text with its line ends kept, and every other control character written out."""
    return "\n".join(printable(line) for line in text.split("\n"))


def print_error(message: str) -> None:
    """Print an error or a warning, which may quote a user's file, to standard error."""
    print(printable_lines(message), file=sys.stderr)


@final
class PrintableFormatter(logging.Formatter):
    """Formats a log record as its message alone, with control characters written out."""

    def format(self, record: logging.LogRecord) -> str:
        return printable_lines(super().format(record))


def print_json(result: Any) -> None:
    """Print a result as JSON, in ASCII. JSON has no infinity or NaN, so those become null."""
    finite = json.loads(json.dumps(result), parse_constant=lambda _: None)
    print(json.dumps(finite, indent=2))


def print_table(rows: Iterable[Sequence[object]], headers: Sequence[str] = ()) -> None:
    """Print rows in aligned columns. Floats are shown to three digits."""
    table = Table(
        *(Column(Text(printable(header))) for header in headers),
        box=None,
        show_header=bool(headers),
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*(Text(printable(_cell(value))) for value in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200  # a pipe has no width to wrap to
    console.print(table)


def exit_on_failures(failures: Mapping[str, Mapping[int, str]]) -> None:
    """Print an experiment's failed runs, by name and seed. If there are any, exit with status 1."""
    for name, by_seed in failures.items():
        for seed, failure in by_seed.items():
            print_error(f"failed: {name}, seed {seed}: {failure}")
    if any(failures.values()):
        raise typer.Exit(1)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)
