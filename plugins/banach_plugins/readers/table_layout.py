"""Finds where a table's cases begin, and which line above them is its header."""

import re
from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from banach_plugins.readers.table_cells import Cells, Kind, error_at
from banach_plugins.readers.table_headers import headers_above, row_words
from banach_plugins.readers.table_words import CASE_HEADER


@final
@dataclass(frozen=True)
class Layout:
    """Where a table's parts are.

    Attributes:
        start: The first row that is a case. So are all rows after it.
        headers: A header for each column, empty where a column has none; or None.
        header_line: The line that the headers are on.
    """

    start: int
    headers: list[str] | None = None
    header_line: int = 1


def find_layout(cells: Cells) -> Layout:
    """The first case and the headers. No row that could be a case is taken for a title."""
    counts = (cells.kinds == Kind.NUMBER).sum(axis=1)
    if not counts.any():
        message = "expected a table of numbers, found none"
        raise error_at(cells.path, 1, message, "save it as CSV in UTF-8")
    # The first row with at least half as many numbers as the fullest.
    first = int(np.argmax(counts > (counts.max() - 1) // 2))
    is_numeric = numeric_columns(cells.kinds[first:])
    if not is_numeric.any():
        raise cells.error(first, "expected columns of numbers, found none", "check the delimiter")

    # Each row is judged by what it has in the columns of numbers.
    kinds = cells.kinds[:, is_numeric]
    texts = (kinds == Kind.TEXT).sum(axis=1)
    is_plain = (texts == 0) & (kinds != Kind.ABSENT).all(axis=1)
    is_case = is_plain & (kinds > Kind.EMPTY).any(axis=1)
    is_header = (2 * texts > kinds.shape[1]) & ~(kinds == Kind.NUMBER).any(axis=1)

    # A line such as "Samples:,100" has a number, and yet a header may follow it.
    first_case = int(np.argmax(is_case)) if is_case.any() else first
    later_headers = first + np.flatnonzero(is_header[first:first_case])
    if len(later_headers):
        first = int(later_headers[-1]) + 1
    elif _is_header_of_numbers(cells, first, is_numeric):
        return Layout(first + 1, row_words(cells, first), cells.lines[first])

    # Rows with few numbers or none are cases too, but for titles that no header is above.
    start = first
    while start > 0 and is_plain[start - 1]:
        start -= 1
    if start == 0 or not is_header[start - 1]:
        while start < first and not is_case[start]:
            start += 1
    for row in range(start):
        if counts[row] and cells.kinds[row, 0] > Kind.EMPTY and Kind.TEXT not in cells.kinds[row]:
            message = "this row has far fewer numbers than the others"
            raise cells.error(row, message, "fill it in, or delete it")
    return Layout(start, *headers_above(cells, start, is_numeric))


def numeric_columns(kinds: NDArray[Any]) -> NDArray[Any]:
    """For each column, whether it holds numbers and no more text than numbers."""
    numbers = (kinds == Kind.NUMBER).sum(axis=0)
    is_numeric: NDArray[Any] = (numbers > 0) & (numbers >= (kinds == Kind.TEXT).sum(axis=0))
    return is_numeric


def as_numbers(text: NDArray[Any]) -> NDArray[Any]:
    """Cells that are all of the kind `NUMBER`, with a decimal point or comma, as floats."""
    plain = str.maketrans(",dD", ".ee")
    return np.array([float(cell.translate(plain)) for cell in text.ravel()]).reshape(text.shape)


def rises_evenly(values: NDArray[Any]) -> bool:
    """Whether the values rise in equal steps, as counts and most coordinates do."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(values)
        return bool((steps > 0).all() and np.allclose(steps, steps[:1], rtol=1e-3, atol=0))


def _is_header_of_numbers(cells: Cells, row: int, is_numeric: NDArray[Any]) -> bool:
    """Whether a row of numbers is a header of coordinates. Its first cell shows that."""
    if row + 1 == len(cells.kinds):
        return False
    used = np.flatnonzero((cells.kinds[row:] > Kind.EMPTY).any(axis=0))
    corner, kind = cells.text[row, used[0]], cells.kinds[row, used[0]]
    below = cells.kinds[row + 1 :, used[0]]
    has_header = row > 0 and (cells.kinds[row - 1, used[1:]] == Kind.TEXT).all()
    if has_header or kind in (Kind.NUMBER, Kind.MISSING):
        return False
    if CASE_HEADER.fullmatch(re.sub(r"\s*\[.*\]", "", corner)):
        return True
    if (below <= Kind.MISSING).any():
        return False
    if not is_numeric[used[0]] and not (below == Kind.NUMBER).all():
        return bool(kind == Kind.EMPTY)
    # Over a column of numbers, the corner may just as well be a missing or mistyped value.
    labels = as_numbers(cells.text[row][cells.kinds[row] == Kind.NUMBER])
    steps = np.diff(labels)
    is_ordered = bool((steps > 0).all() or (steps < 0).all())
    if kind == Kind.TEXT:
        return bool(corner[0].isalpha() and is_ordered and len(labels) > 2)
    column = as_numbers(cells.text[row + 1 :, used[0]][below == Kind.NUMBER])
    counts_rows = np.array_equal(column, np.arange(len(column)))
    is_index = (column % 1 == 0).all() and len(set(column)) == len(column)
    is_even = len(labels) > 2 and rises_evenly(labels)
    from_zero = np.array_equal(labels, np.arange(len(labels)))
    if counts_rows or is_even or from_zero:
        return True
    if is_ordered and (is_index or (np.diff(column) > 0).all()):
        message = "this row may be a header, or a case whose first value is missing"
        raise cells.error(row, message, "write `case` in its first cell, or NaN if it is a case")
    return False
