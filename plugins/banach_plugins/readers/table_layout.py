"""Finds where a table's cases begin, and which line above them is its header."""

import csv
import re
from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from banach_plugins.readers.table_cells import Cells, Kind, error_at
from banach_plugins.readers.table_words import CASE_HEADER, COMMENT, NUMBER, UNIT

#: Titles and other lines about the table are looked for among this many of the first rows.
_MOST_TITLES = 100
#: A word of a header that spaces divide, with its units and COMSOL's `@ t=0` if they follow.
_SPACED_HEADER = re.compile(
    r'"[^"]*"|\S+(?:\s+\((?:[^()]|\([^()]*\))*\)|\s+\[[^\]]*\])?(?:\s+@\s+\S+)?'
)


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
    first = int(np.argmax(counts > (counts.max() - 1) // 2))
    is_numeric = numeric_columns(cells.kinds[first:])
    if not is_numeric.any():
        raise cells.error(first, "expected columns of numbers, found none", "check the delimiter")

    kinds = cells.kinds[:, is_numeric]
    is_text = kinds == Kind.TEXT
    is_plain = ~is_text.any(axis=1) & (kinds != Kind.ABSENT).all(axis=1)
    is_case = is_plain & (kinds > Kind.EMPTY).any(axis=1)
    # A line such as "Samples:,100" has a number, and yet a header may follow it.
    is_header = is_text.any(axis=1) & ~(kinds == Kind.NUMBER).any(axis=1)
    is_header &= 2 * is_text.sum(axis=1) > is_text.shape[1]
    limit = int(np.argmax(is_case)) if is_case.any() else first
    later_headers = [row for row in range(first, min(limit, _MOST_TITLES)) if is_header[row]]
    if later_headers:
        first = later_headers[-1] + 1
    elif _is_header_of_numbers(cells, first, is_numeric):
        return Layout(first + 1, _row_words(cells, first), cells.lines[first])

    # Rows with few numbers or none, but nothing else where numbers belong, are cases too.
    start = first
    while start and is_plain[start - 1]:
        start -= 1
    if not (start and is_header[start - 1]):
        start += (
            int(np.argmax(is_case[start:])) if is_case[start : first + 1].any() else first - start
        )
    for row in range(start):
        filled = cells.kinds[row][cells.kinds[row] > Kind.EMPTY]
        if counts[row] and cells.kinds[row, 0] > Kind.EMPTY and Kind.TEXT not in filled:
            message = "this row has far fewer numbers than the others"
            raise cells.error(row, message, "fill it in, or delete it")
    return _with_headers(cells, start, is_numeric)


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


def _with_headers(cells: Cells, start: int, is_numeric: NDArray[Any]) -> Layout:
    """The headers on the row above the cases, or else in the comment above them."""
    body = cells.kinds[start:]
    width = int(np.flatnonzero(is_numeric)[-1]) + 1
    if start:
        words = _row_words(cells, start - 1)
        if start > 1 and _are_units(words, _row_words(cells, start - 2), is_numeric):
            names = _row_words(cells, start - 2)
            for column, units in enumerate(words[: len(names)]):
                if units and is_numeric[column]:
                    names[column] += f" [{units[1:-1] if units[0] in '([' else units}]"
            return Layout(start, names, cells.lines[start - 2])
        headers = _fitted(cells, start - 1, words, width)
        if headers is not None:
            return Layout(start, headers, cells.lines[start - 1])
    line = cells.lines[start] - 1
    while line and not cells.source[line - 1].strip(" \t#%"):
        line -= 1
    if line and COMMENT.match(cells.source[line - 1]):
        full = int((body[0] != Kind.ABSENT).sum())
        words = _words(cells.source[line - 1].lstrip(" \t#%"), cells.delimiter, full)
        has_numbers = any(NUMBER.fullmatch(word) for word in words)
        is_header = not has_numbers or CASE_HEADER.fullmatch(words[0])
        if is_header and len(set(words)) == len(words) == full:
            return Layout(start, words, line)
    return Layout(start)


def _fitted(cells: Cells, row: int, words: list[str], width: int) -> list[str] | None:
    """The words of the row above the cases as headers, or None if they are a title."""
    body = cells.kinds[row + 1 :]
    full = int((body != Kind.ABSENT).sum(axis=1).max())
    filled = [word for word in words if word]
    first_column = cells.text[row + 1 :, 0]
    counts_rows = first_column.tolist() == [str(i + 1) for i in range(len(first_column))]
    # R writes no header for its column of row names.
    if len(filled) == len(words) == full - 1 > 1 and (counts_rows or body[0, 0] == Kind.TEXT):
        return ["", *words]
    if cells.delimiter == " ":
        return words if len(words) == full else None
    if len(words) >= width:
        used = (body > Kind.EMPTY).any(axis=0)
        is_title = len(filled) == 1 < used.sum() and bool(words[int(np.argmax(used))])
        is_sparse = len(filled) < used.sum() and any(NUMBER.fullmatch(word) for word in filled)
        return None if is_title or is_sparse else words
    may_be_decimals = cells.delimiter == "," and all(map(str.isdigit, cells.text[row + 1 :, 1]))
    if 2 * len(filled) >= width and (len(filled) > 1 or may_be_decimals):
        raise cells.error(
            row,
            f"this line has {len(filled)} header(s), but the rows below have {width} values",
            "give each column a header, or delete the line if it is a title; write decimals with "
            "a point",
        )
    return None


def _are_units(words: list[str], above: list[str], is_numeric: NDArray[Any]) -> bool:
    """Whether a row holds the units of the columns that the row above it names."""
    columns = np.flatnonzero(is_numeric)
    if len(above) <= columns[-1] or not all(above[column] for column in columns[1:]):
        return False
    units = [words[column] for column in columns if column < len(words) and words[column]]
    is_unit = [bool(UNIT.fullmatch(each) or re.fullmatch(r"\(.*\)|\[.*\]", each)) for each in units]
    return 2 * sum(is_unit) >= len(units) > 0 and bool(above[columns[-1]])


def _row_words(cells: Cells, row: int) -> list[str]:
    words: list[str] = cells.text[row][cells.kinds[row] != Kind.ABSENT].tolist()
    full = int((cells.kinds[-1] != Kind.ABSENT).sum())
    if cells.delimiter == " " and len(words) != full:
        words = _words(cells.source[cells.lines[row] - 1], " ", full)
    if re.match(r"[#%][^\W\d]", words[0]):
        words[0] = words[0][1:]
    return words


def _words(line: str, delimiter: str, count: int) -> list[str]:
    """A header line's words. Between spaces, the division that gives `count` of them is taken."""
    if delimiter != " ":
        return [word.strip() for word in next(csv.reader([line], delimiter=delimiter))]
    wide_apart = re.split(r"\s{2,}|\t", line.strip())
    words = wide_apart if len(wide_apart) == count else _SPACED_HEADER.findall(line)
    return [re.sub(r"\s+", " ", word.strip('"')) for word in words]
