"""Finds the block of numbers in a table, and refuses where there is more than one reading."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, final

import numpy as np
import pandas as pd

from banach import BanachError
from banach.geometry import Floats
from banach.io import Entry

_NUMBER = re.compile(
    r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf", re.IGNORECASE | re.ASCII
)
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none"}
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|mean|average):?", re.IGNORECASE)
#: A wider table's columns are points of a function, not named quantities.
_MOST_NAMED_COLUMNS = 10


@final
@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]

    def numbers(self) -> int:
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in self.cells)


def entries(path: Path) -> dict[str, Entry]:
    rows = _rows(path)
    width = max((row.numbers() for row in rows), default=0)
    if not width:
        raise _error(path, 1, "expected a table of numbers, found none", "save it as CSV in UTF-8")
    first = next(index for index, row in enumerate(rows) if row.numbers() > (width - 1) // 2)
    # An empty corner marks a header, even one of numbers.
    if (
        len(rows) > first + 1
        and not rows[first].cells[0]
        and all(r.cells[0] for r in rows[first + 1 :])
    ):
        first += 1
    header, body = rows[first - 1].cells if first else [], rows[first:]
    # Above the block, only a row with fewer cells can be a title that happens to hold a number.
    for row in rows[:first]:
        if row.numbers() and row.cells[0] and all(_is_value(cell) for cell in row.cells):
            raise _error(
                path,
                row.line,
                "this row has far fewer numbers than the others",
                "fill it in, or delete it",
            )
    columns = _numeric_columns(path, body, unnamed_first=len(header) > 1 and not header[0])
    values = _values(path, body, columns)
    has_header = bool(header) and len(header) >= columns.stop
    frame = pd.DataFrame(values, columns=[header[c] for c in columns] if has_header else None)
    if columns.start:
        name = header[0] if has_header else ""
        frame.index = pd.Index([row.cells[0] for row in body], name=name or "case")
    elif has_header and header[0].lower() in ("id", "case", "run", "name", "sample"):
        frame = frame.drop(columns=header[0])
        frame.index = pd.Index([row.cells[0] for row in body], name=header[0])
    return _readings(frame, has_header=has_header)


def _rows(path: Path) -> list[_Row]:
    # Only numbers are used, so a name in another encoding does no harm.
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\N{MINUS SIGN}", "-")
    if "\0" in text:
        raise _error(path, 1, "the text is not UTF-8", "save it as CSV in UTF-8")

    def split(delimiter: str) -> list[_Row]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        found = (_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        return [row for row in found if any(row.cells) and not row.cells[0].startswith("#")]

    # Split at commas, 1,5;2,5 also has numbers, so each other delimiter is tried first.
    last = text.strip().splitlines()[-20:]
    delimiter = next((d for d in ";\t," if 2 * sum(d in line for line in last) > len(last)), " ")
    return split(
        ","
        if delimiter == " " and path.suffix.lower() == ".csv" and not _is_spaced(last)
        else delimiter
    )


def _is_spaced(lines: list[str]) -> bool:
    cells = lines[-1].split() if lines else []
    return len(cells) > 1 and all(map(_NUMBER.fullmatch, cells))


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or cell.lower() in _MISSING


def _numeric_columns(path: Path, body: list[_Row], *, unnamed_first: bool) -> range:
    """From the first to the last column that is mostly numbers. Those around them hold names."""
    counts = np.zeros((2, max(len(row.cells) for row in body)))
    for row in body:
        if _SUMMARY.fullmatch(row.cells[0]):
            raise _error(path, row.line, f"the row {row.cells[0]!r} is not a sample", "delete it")
        for index, cell in enumerate(row.cells):
            counts[:, index] += bool(_NUMBER.fullmatch(cell)), not _is_value(cell)
    # A first column that has no name, where the others do, is the rows' index.
    counts[0, 0] *= not unnamed_first
    (numeric,) = np.nonzero(counts[0] > counts[1])
    if not len(numeric):
        raise _error(
            path, body[0].line, "expected columns of numbers, found none", "check the delimiter"
        )
    return range(numeric[0], numeric[-1] + 1)


def _values(path: Path, body: list[_Row], columns: range) -> Floats:
    cells = [(row, row.cells[columns.start : columns.stop]) for row in body]
    commas = next((c for _, each in cells for c in each if "," in c), None)
    # 1,234 might be a thousand or more, unless some other number shows that commas are decimal.
    grouped = all(
        re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", c) for _, each in cells for c in each if "," in c
    )
    for row, each in cells:
        if len(each) < len(columns):
            message = f"expected {len(columns)} values, found {len(each)}"
            raise _error(
                path, row.line, message, "delete any notes below the table, and fill in short rows"
            )
        for cell in each:
            if not _is_value(cell):
                hint = "write numbers with no units or thousands separators, and delete any notes"
                raise _error(path, row.line, f"expected a number, found {cell[:40]!r}", hint)
            if commas and ("." in cell or (grouped and "," in cell)):
                message = f"the comma in {commas!r} may mark decimals or thousands"
                raise _error(
                    path, row.line, message, "write all decimals with a point, and no separators"
                )
    return np.array(
        [
            [np.nan if c.lower() in _MISSING else float(c.replace(",", ".")) for c in each]
            for _, each in cells
        ]
    )


def _readings(frame: pd.DataFrame, *, has_header: bool) -> dict[str, Entry]:
    """The block or, if its first row or column only counts, a choice that needs a key."""

    def only_counts(lines: Floats) -> bool:
        steps = np.diff(lines[:2], axis=1)
        even: Any = np.isclose(steps, steps[:, :1], rtol=1e-3, atol=0).all(axis=1) & (
            steps > 0
        ).all(axis=1)
        return min(lines.shape) > 1 and lines.shape[1] > 3 and bool(even[0] and not even[1])

    values = frame.to_numpy()
    if not has_header and only_counts(values):
        return {"with-first-row": frame, "without-first-row": frame[1:]}
    if only_counts(values.T):
        return {
            "with-first-column": frame,
            "without-first-column": frame.iloc[:, 1:],
        }
    return {"values": frame}


def _error(path: Path, line: int, message: str, hint: str) -> BanachError:
    return BanachError(f"{path}:{line}: {message}", hint=hint, key=("file",))
