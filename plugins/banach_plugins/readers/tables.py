"""A text table as a DataFrame with a row for each case. An ambiguous table is refused."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from banach.io import Entry
from banach_plugins.readers.table_cells import Cells, Kind, error_at, read_cells
from banach_plugins.readers.table_layout import (
    Layout,
    as_numbers,
    find_layout,
    numeric_columns,
    rises_evenly,
)
from banach_plugins.readers.table_words import (
    CASE_HEADER,
    COMMENT,
    DECORATED_NUMBER,
    NUMBER,
    SUMMARY,
    from_literal,
    name_and_units,
)


def entries(path: Path) -> Mapping[str, Entry]:
    """The table under the key `values` or, if its first row or column only counts, two choices."""
    cells = read_cells(path)
    layout = find_layout(cells)
    start = layout.start
    rows = (cells.text[start:], cells.kinds[start:], cells.lines[start:])
    body = Cells(path, cells.source, cells.delimiter, *rows)
    headers = _headers(path, layout)
    columns = _used_columns(body, headers)
    _check_rows(body, columns)

    naming = _naming_columns(body, columns, headers, layout.headers is not None)
    index = _case_index(body, naming[0], headers.get(naming[0], "")) if naming else None
    # pandas's unnamed count of the rows says nothing beside a column of ids.
    columns = [c for c in columns if c not in naming[:1] and (c not in naming or headers.get(c))]
    table = pd.DataFrame(_values(body, columns, as_text=naming), index)
    if layout.headers is None:
        table.columns = pd.RangeIndex(len(columns))
    else:
        _name_columns(table, [headers.get(c) or f"column_{c + 1}" for c in columns])
    table.attrs.setdefault("units", {})
    return _readings(table, has_header=layout.headers is not None)


def _headers(path: Path, layout: Layout) -> dict[int, str]:
    """The header of each column, by its number. A coordinate is given a decimal point."""
    headers = {}
    for column, header in enumerate(layout.headers or ()):
        is_number = NUMBER.fullmatch(header)
        headers[column] = header.replace(",", ".") if is_number else from_literal(header)
    for header, count in Counter(headers.values()).items():
        if header and count > 1:
            message = f"{count} columns have the header {header!r}"
            raise error_at(path, layout.header_line, message, "give each column its own header")
    return headers


def _used_columns(body: Cells, headers: dict[int, str]) -> list[int]:
    """Every column but the empty ones with no header. With no headers, inner ones are missing."""
    is_filled = np.any(body.kinds > Kind.EMPTY, axis=0)
    filled = np.flatnonzero(is_filled)
    if not headers:
        return list(range(filled[0], filled[-1] + 1))
    named = [column for column in range(body.kinds.shape[1]) if headers.get(column)]
    return sorted({*filled.tolist(), *named})


def _check_rows(body: Cells, columns: list[int]) -> None:
    for row, cells in enumerate(body.text[:, columns[:2]]):
        label = cells[0] or cells[-1]
        if SUMMARY.fullmatch(label):
            raise body.error(row, f"the row {label!r} is not a sample", "delete it")
    needed = np.flatnonzero(numeric_columns(body.kinds))
    lengths = (body.kinds != Kind.ABSENT).sum(axis=1)
    if len(needed) and (lengths <= needed[-1]).any():
        usual = Counter(lengths.tolist()).most_common(1)[0][0]
        row = int(np.argmax(lengths <= needed[-1] if usual > needed[-1] else lengths > usual))
        raise body.error(
            row,
            f"expected {usual} values, found {lengths[row]}",
            "delete any notes below the table, and give every row the same number of cells",
        )
    if len(columns) == 1:
        # A spreadsheet saves a missing value that is alone in its row as an empty line.
        gaps = [
            sum(not COMMENT.match(line) for line in body.source[above : below - 1])
            for above, below in zip(body.lines, body.lines[1:], strict=False)
        ]
        if len(set(gaps)) > 1:
            message = "the empty line above this one may be a missing value"
            row = int(np.argmax(gaps)) + 1
            raise body.error(row, message, "delete the empty line, or write NaN in it")


def _naming_columns(
    body: Cells, columns: list[int], headers: dict[int, str], has_header: bool
) -> list[int]:
    """The columns that name the cases. The one that is best as an index comes first."""
    is_numeric = numeric_columns(body.kinds)
    naming = []
    for column in columns:
        header = re.sub(r"\s*\[.*\]$", "", headers.get(column, ""))
        is_case_header = bool(CASE_HEADER.fullmatch(header))
        if not is_case_header and not re.search(r"[ _-](id|ID|Id)$", header):
            continue
        cells = body.text[:, column]
        is_whole = all(re.fullmatch(r"[-+]?\d+([.,]0*)?", cell) for cell in cells if cell)
        has_text = (body.kinds[:, column] == Kind.TEXT).any()
        # A refractive `index` is a quantity, and a `design` that repeats is a category.
        could_name = is_whole or has_text or header.lower() in ("id", "case")
        may_repeat = is_case_header and column == columns[0] and header.lower() != "design"
        if could_name and (may_repeat or len(set(cells)) == len(cells)):
            naming.append(column)
    first = columns[0]
    cells = body.text[:, first]
    if first not in naming and len(columns) > 1:
        is_unnamed = has_header and re.fullmatch(r"(Unnamed: 0)?", headers.get(first, ""))
        is_text = not is_numeric[first] and (body.kinds[:, first] == Kind.TEXT).any()
        is_names = is_text and not _is_decorated(cells) and not _is_boolean(cells)
        if is_unnamed or (is_names and not naming and len(set(cells)) == len(cells)):
            naming.append(first)
    return naming


def _case_index(body: Cells, column: int, header: str) -> "pd.Index[Any]":
    """The cases' ids: integers if every one is a plain integer, and otherwise text."""
    cells = body.text[:, column].tolist()
    if "" in cells:
        hint = "give the case a name, or delete the row if it is a total or a note"
        raise body.error(cells.index(""), "this row has no name or id, as the others do", hint)
    name = name_and_units(header)[0]
    if name in ("", "Unnamed: 0"):
        name = "case"
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", cell, re.ASCII) for cell in cells):
        return pd.Index([int(cell) for cell in cells], name=name)
    return pd.Index([from_literal(cell) for cell in cells], name=name)


def _values(body: Cells, columns: list[int], as_text: list[int]) -> dict[int, Any]:
    """Each column as floats, as booleans, or as text with None where it is missing."""
    is_numeric = numeric_columns(body.kinds) | ~(body.kinds == Kind.TEXT).any(axis=0)
    numeric = [
        column
        for column in columns
        if column not in as_text and (is_numeric[column] or _is_decorated(body.text[:, column]))
    ]
    values: dict[int, Any] = dict(zip(numeric, _numbers(body, numeric).T, strict=True))
    for column in columns:
        cells = body.text[:, column]
        if column in values:
            continue
        if _is_boolean(cells):
            values[column] = [cell.lower() == "true" for cell in cells]
        else:
            is_missing = [not cell or cell.lower() in ("#n/a", "nan") for cell in cells]
            values[column] = np.where(is_missing, np.array(None), list(map(from_literal, cells)))
    return {column: values[column] for column in columns}


def _numbers(body: Cells, columns: list[int]) -> NDArray[Any]:
    text, kinds = body.text[:, columns], body.kinds[:, columns]
    for row, column in np.argwhere(kinds == Kind.TEXT)[:1]:
        hint = "write numbers with no units or thousands separators, and delete any notes"
        raise body.error(row, f"expected a number, found {text[row, column][:40]!r}", hint)
    is_number = kinds == Kind.NUMBER
    numbers = text[is_number]
    with_commas = [cell for cell in numbers if "," in cell]
    # 1,234 might be a thousand or more, unless some other number shows that commas are decimal.
    may_be_thousands = all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", c) for c in with_commas)
    if with_commas and (may_be_thousands or any("." in cell for cell in numbers)):
        raise body.error(
            int(np.argmax((text == with_commas[0]).any(axis=1))),
            f"the comma in {with_commas[0]!r} may mark decimals or thousands",
            "write all decimals with a point, and no separators",
        )
    values = np.full(text.shape, np.nan)
    values[is_number] = as_numbers(numbers)
    return values


def _is_decorated(cells: NDArray[Any]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(DECORATED_NUMBER.fullmatch(cell)) for cell in filled) > len(filled)


def _is_boolean(cells: NDArray[Any]) -> bool:
    return all(cell.lower() in ("true", "false") for cell in cells)


def _name_columns(table: pd.DataFrame, headers: list[str]) -> None:
    """Set the table's columns and their units."""
    split = [name_and_units(header) for header in headers]
    uses = Counter(name for name, _ in split)
    names, units = [], {}
    for header, (name, unit) in zip(headers, split, strict=True):
        # In `T (inlet)` beside `T (outlet)`, the brackets are part of the name.
        names.append(name if uses[name] == 1 else header)
        if unit and uses[name] == 1:
            units[name] = unit
    # These are what pandas writes for a table with no headers.
    if names == [str(number) for number in range(len(names))] and not units:
        table.columns = pd.RangeIndex(len(names))
    else:
        table.columns = pd.Index(names)
    table.attrs["units"] = units


def _readings(table: pd.DataFrame, *, has_header: bool) -> dict[str, Entry]:
    """The table or, if its first row or column only counts, a choice that needs a key."""
    numbers = table.select_dtypes(float)
    values = numbers.to_numpy()

    def only_counts(lines: NDArray[Any]) -> bool:
        if len(lines) < 2 or lines.shape[1] < 4:
            return False
        return rises_evenly(lines[0]) and not rises_evenly(lines[1])

    has_names = table.index.name is not None
    if not has_header and (only_counts(values) or (has_names and _heads_the_rest(values))):
        rest = table.iloc[1:]
        if not has_names:
            rest = rest.reset_index(drop=True)
        return {"with-first-row": table, "without-first-row": rest}
    if not has_names and only_counts(values.T):
        rest = table.drop(columns=numbers.columns[0])
        if isinstance(table.columns, pd.RangeIndex):
            rest.columns = pd.RangeIndex(rest.shape[1])
        choices: dict[str, Entry] = {"with-first-column": table, "without-first-column": rest}
        # Row numbers and the points of an axis are not data, but a parameter that is swept is.
        is_axis = str(numbers.columns[0]).lower() in ("x", "y", "z", "t", "time")
        is_swept = isinstance(numbers.columns[0], str) and not is_axis and (values[:, 0] % 1).any()
        return {"values": table, **choices} if is_swept else choices
    return {"values": table}


def _heads_the_rest(values: NDArray[Any]) -> bool:
    """Whether the first row alone rises, or alone is whole numbers that rise, as years do."""
    if len(values) < 3 or values.shape[1] < 2:
        return False
    with np.errstate(invalid="ignore"):
        rises: Any = (np.diff(values, axis=1) > 0).all(axis=1)
        is_whole: Any = (values % 1 == 0).all(axis=1)
    if values.shape[1] > 3 and not rises[1:].any():
        return bool(rises[0])
    return bool(rises[0] and is_whole[0] and not is_whole[1:].any())
