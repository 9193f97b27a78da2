"""Splits a text file into cells, and tells which of them are numbers."""

import io
import re
import unicodedata
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from banach import BanachError
from banach_plugins.readers.table_words import COMMENT, MISSING, NUMBER

#: The delimiter is chosen by this many of the last lines, which are clear of titles.
_SAMPLED_LINES = 20
#: Rows are padded to the longest. A table of more cells than this is refused.
_MOST_CELLS = 2**26


class Kind(IntEnum):
    """What a cell holds."""

    ABSENT = 0  # its row ends before it
    EMPTY = 1
    MISSING = 2  # a word such as NaN or #N/A
    NUMBER = 3
    TEXT = 4


@final
@dataclass(frozen=True)
class Cells:
    """The rows of a file that are neither empty nor comments.

    Attributes:
        path: The file.
        source: All of its lines.
        delimiter: What is between cells. A space stands for any run of white space.
        text: The cells' text, of shape (rows, columns).
        kinds: Each cell's `Kind`, of the same shape.
        lines: The number of each row's line in the file, counted from 1.
    """

    path: Path
    source: list[str]
    delimiter: str
    text: NDArray[Any]
    kinds: NDArray[Any]
    lines: NDArray[Any]

    def error(self, row: int, message: str, hint: str) -> BanachError:
        """An error that names the line of `row`."""
        return error_at(self.path, self.lines[row], message, hint)


def error_at(path: Path, line: int, message: str, hint: str) -> BanachError:
    """An error that names a file and a line in it."""
    return BanachError(f"{path}:{line}: {message}", hint=hint, key=("file",))


def read_cells(path: Path) -> Cells:
    """The cells of a table, with any of the usual delimiters."""
    content = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in content:
        raise error_at(path, 1, "the text is not UTF-8", "save it as CSV in UTF-8")
    # An accent can be stored in two ways, which must not make two names of one.
    content = unicodedata.normalize("NFC", content)
    source = content.replace("\N{MINUS SIGN}", "-").split("\n")
    kept = ["" if COMMENT.match(line) else line for line in source]
    delimiter = _delimiter([line for line in kept if line.strip()][-_SAMPLED_LINES:], path)
    if delimiter == " ":
        kept = [" ".join(line.split()) for line in kept]
    frame = _split(path, kept, delimiter)

    is_absent = frame.isna().to_numpy()
    raw = frame.fillna("").to_numpy(object)
    text = np.frompyfunc(str.strip, 1, 1)(raw)
    kinds = np.where(is_absent, Kind.ABSENT, np.frompyfunc(_kind, 1, 1)(text)).astype(np.int8)
    # A quoted cell may span lines.
    heights = np.array([1 + "".join(row).count("\n") for row in raw], int)
    lines = 1 + np.cumsum(heights) - heights

    lengths = (kinds != Kind.ABSENT).sum(axis=1)
    is_remark = np.array([row[0].startswith("#") for row in text], bool)
    is_remark &= (kinds[:, 0] == Kind.TEXT) & ~(kinds == Kind.NUMBER).any(axis=1)
    is_remark &= lengths < np.median(lengths[lengths > 0]) if lengths.any() else False
    # pandas writes a missing value that is alone in its row as two quotes.
    for row in np.flatnonzero(lengths == 1):
        if kept[lines[row] - 1].strip() == '""':
            kinds[row, 0] = Kind.MISSING
    used = (kinds > Kind.EMPTY).any(axis=1) & ~is_remark
    return Cells(path, source, delimiter, text[used], kinds[used], lines[used])


def _split(path: Path, lines: list[str], delimiter: str) -> pd.DataFrame:
    """Every line as a row of text, with None where a row has ended."""
    text = "\n".join(lines) + "\n"
    # A row whose quoted cell spans lines is longer than any one of them.
    unquoted = re.sub(r'(?<![^\n,;\t| ])"[^"]*"', "", text).split("\n")
    width = 1 + max(line.count(delimiter) for line in (*lines, *unquoted))
    if width * len(lines) > _MOST_CELLS:
        message = f"a table may have {_MOST_CELLS:,} cells, and this has {len(lines):,} x {width:,}"
        raise error_at(path, 1, message, "save it as .npy, .h5 or .nc")
    try:
        return pd.read_csv(
            io.StringIO(text),
            sep=delimiter,
            header=None,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            engine="python",  # the other engines do not tell a short row from empty cells
        )
    except pd.errors.ParserError:
        # A sound quoted cell opens after a delimiter, and closes before the next one.
        sound = re.compile(rf'(?<![^{delimiter} ])"([^"]|"")*"(?![^{delimiter}])')
        line = next((i for i, each in enumerate(lines, 1) if '"' in sound.sub("", each)), 1)
        message = "a quoted cell is not closed, or has more text after its closing quote"
        raise error_at(path, line, message, "put quotes round whole cells only") from None


def _kind(cell: str) -> int:
    if NUMBER.fullmatch(cell):
        return Kind.NUMBER
    if not cell:
        return Kind.EMPTY
    return Kind.MISSING if cell.lower() in MISSING else Kind.TEXT


def _delimiter(lines: list[str], path: Path) -> str:
    """The first delimiter that is in most lines, and gives numbers."""
    lines = [re.sub(r'"([^"]*)"', _without_delimiters, line) for line in lines]
    # Split at commas, 1,5;2,5 also has numbers, so each other delimiter is tried first.
    for delimiter in ";\t|,":
        split = [line.split(delimiter) for line in lines if delimiter in line]
        has_numbers = any(NUMBER.fullmatch(cell.strip()) for cells in split for cell in cells)
        if 2 * len(split) > len(lines) and has_numbers:
            if delimiter == "," and all(_is_spaced(line) for line in lines[-2:]):
                return " "
            return delimiter
    if path.suffix.lower() == ".csv" and not (lines and _is_spaced(lines[-1])):
        return ","
    return " "


def _without_delimiters(quoted: re.Match[str]) -> str:
    return "0" if NUMBER.fullmatch(quoted[1].strip()) else "text"


def _is_spaced(line: str) -> bool:
    """Whether the line is several numbers with only spaces between them."""
    words = line.split()
    is_number = [NUMBER.fullmatch(word) and not word.endswith(",") for word in words]
    return len(words) > 1 and all(is_number) and not any(word[0] == "," for word in words)
