"""Reads a table's headers from the lines above its cases."""

import csv
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banach_plugins.readers.table_cells import Cells, Kind
from banach_plugins.readers.table_words import CASE_HEADER, COMMENT, NUMBER, UNIT, name_and_units

#: One header among others that only spaces divide.
_SPACED_HEADER = re.compile(
    r"""
    "[^"]*"
    | \S+
      (?: \s+ \( (?: [^()] | \([^()]*\) )* \) | \s+ \[ [^\]]* \] )?  # its units
      (?: \s+ @ \s+ \S+ )?                                           # COMSOL's "@ t=0"
    """,
    re.VERBOSE,
)
#: Digits and signs with no letter: a number that is written in some other way, and no header.
_NO_LETTERS = re.compile(r"[-+($€£<>~\s]*[\d.,'’\s]*[-)$€£]?")


def headers_above(
    cells: Cells, start: int, is_numeric: NDArray[Any]
) -> tuple[list[str] | None, int]:
    """The headers on the row above the cases, or else in the comment above them.

    Args:
        cells: The table.
        start: The row of the first case.
        is_numeric: For each column, whether it holds numbers.

    Returns:
        The headers or None, and the number of their line.
    """
    if start > 0:
        words = row_words(cells, start - 1)
        above = row_words(cells, start - 2) if start > 1 else []
        if _are_units(words, above, is_numeric):
            return _with_units(above, words, is_numeric), cells.lines[start - 2]
        # A row that is longer than the others is a fault of its own, and not the header's.
        usual = int(np.median((cells.kinds[start:] != Kind.ABSENT).sum(axis=1)))
        width = min(usual, int(np.flatnonzero(is_numeric)[-1]) + 1)
        headers = _fitted(cells, start - 1, words, width)
        if headers is not None:
            _check_not_a_case(cells, start - 1, headers, is_numeric)
            return headers, cells.lines[start - 1]
    line = cells.lines[start] - 1
    while line > 0 and not cells.source[line - 1].strip(" \t#%"):
        line -= 1
    if line > 0 and COMMENT.match(cells.source[line - 1]):
        count = int((cells.kinds[start] != Kind.ABSENT).sum())
        words = _words(cells.source[line - 1].lstrip(" \t#%"), cells.delimiter, count)
        has_numbers = any(NUMBER.fullmatch(word) for word in words)
        if len(words) == count and (not has_numbers or CASE_HEADER.fullmatch(words[0])):
            return words, line
    return None, 1


def row_words(cells: Cells, row: int) -> list[str]:
    """A row's cells as headers. Where spaces are the delimiter, units stay with their names."""
    words: list[str] = cells.text[row][cells.kinds[row] != Kind.ABSENT].tolist()
    count = int((cells.kinds[-1] != Kind.ABSENT).sum())
    if cells.delimiter == " ":
        words = _words(cells.source[cells.lines[row] - 1], " ", count)
    if re.match(r"[#%][^\W\d]", words[0]):
        words[0] = words[0][1:]
    return words


def _words(line: str, delimiter: str, count: int) -> list[str]:
    """A header line's words. Between spaces, the division that gives `count` of them is taken."""
    if delimiter != " ":
        return [word.strip() for word in next(csv.reader([line], delimiter=delimiter))]
    words = re.split(r"\s{2,}|\t", line.strip())
    if all(word[0] in "([" for word in line.split()):
        words = line.split()
    elif len(words) != count:
        words = _SPACED_HEADER.findall(line)
    return [re.sub(r"\s+", " ", word.strip('"')) for word in words]


def _fitted(cells: Cells, row: int, words: list[str], width: int) -> list[str] | None:
    """The words of the row above the cases as headers, or None if they are a title."""
    body = cells.kinds[row + 1 :]
    longest = int((body != Kind.ABSENT).sum(axis=1).max())
    filled = [word for word in words if word]
    first_column = cells.text[row + 1 :, 0].tolist()
    counts_rows = first_column == [str(number + 1) for number in range(len(first_column))]
    # R writes no header for its column of row names.
    if len(filled) == len(words) == longest - 1 > 1 and (counts_rows or body[0, 0] == Kind.TEXT):
        return ["", *words]
    if cells.delimiter == " ":
        return words if len(words) == longest else None
    if len(words) >= width:
        used = (body > Kind.EMPTY).any(axis=0)
        is_title = len(filled) == 1 < used.sum() and bool(words[int(np.argmax(used))])
        has_numbers = any(NUMBER.fullmatch(word) for word in filled)
        return None if is_title or (has_numbers and len(filled) < used.sum()) else words
    may_be_decimals = cells.delimiter == "," and all(map(str.isdigit, cells.text[row + 1 :, 1]))
    if 2 * len(filled) >= width and (len(filled) > 1 or may_be_decimals):
        raise cells.error(
            row,
            f"this line has {len(filled)} header(s), but the rows below have {width} values",
            "give each column a header, or delete the line if it is a title; write decimals with "
            "a point",
        )
    return None


def _check_not_a_case(cells: Cells, row: int, headers: list[str], is_numeric: NDArray[Any]) -> None:
    """Refuse a first case whose numbers are all badly written, which would pass for headers."""
    words = [word for word, numeric in zip(headers, is_numeric, strict=False) if numeric and word]
    has_no_letters = all(_NO_LETTERS.fullmatch(word) for word in words)
    is_below_text = row > 0 and (cells.kinds[row - 1, is_numeric] == Kind.TEXT).all()
    has_numbers = all(re.search(r"(^|\s)[-+]?\d", word) for word in words)
    if words and (has_no_letters or (is_below_text and has_numbers)):
        hint = "write numbers with no units or thousands separators, and delete any notes"
        raise cells.error(row, f"expected a number, found {words[0][:40]!r}", hint)


def _are_units(words: list[str], above: list[str], is_numeric: NDArray[Any]) -> bool:
    """Whether a row holds the units of the columns that the row above it names."""
    columns = np.flatnonzero(is_numeric)
    if len(above) <= columns[-1] or not all(above[column] for column in columns[1:]):
        return False
    cells = [words[column] for column in columns if column < len(words) and words[column]]
    units = [cell for cell in cells if UNIT.fullmatch(cell) or re.fullmatch(r"[(\[].*[)\]]", cell)]
    # A row of dashes may be a case whose values are missing.
    return 2 * len(units) >= len(cells) and bool(set(units) - {"-"})


def _with_units(names: list[str], units: list[str], is_numeric: NDArray[Any]) -> list[str]:
    headers = list(names)
    for column, unit in enumerate(units[: len(names)]):
        if unit and is_numeric[column] and not name_and_units(names[column])[1]:
            headers[column] += f" [{unit[1:-1] if unit[0] in '([' else unit}]"
    return headers
