"""Describes a table that has a row of loads, materials and the like for each shape."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from banach.errors import BanachError
from banach.io.entries import check_real, find_entry
from banach.io.tables import COLUMN, categories_in, table_array
from banach.tools.draft.finding import key_for_all_columns
from banach.tools.draft.shape_parts import Part, numbered
from banach.tools.draft.tables import has_headers, is_text, why_unusable


def headers_of(path: Path) -> list[str]:
    """The headers of a file of parameters, if it has any."""
    table = find_entry(path, key_for_all_columns(path))
    return list(table.columns) if isinstance(table, pd.DataFrame) and has_headers(table) else []


def in_table(path: Path, chosen: Sequence[str]) -> Part:
    """Describe the parameters in a file.

    Args:
        path: A table, or an array of shape (case,) or (case, parameter).
        chosen: The columns that the user named. With none, all that vary and are not ids are used.
    """
    key = key_for_all_columns(path)
    table = find_entry(path, key)
    if not (isinstance(table, pd.DataFrame) and has_headers(table)):
        check_real(table)
        if table.ndim not in (1, 2):
            message = f"expected a row for each case in {path}, found the shape {table.shape}"
            raise BanachError(message, place="--parameters")
        stored = {"file": path, "key": key, "axes": ["sample", "channel"][: table.ndim]}
        return Part(stored, numbered("parameter", table.shape[1] if table.ndim == 2 else 1))

    used, notes = [], []
    for header in chosen or table.columns:
        reason = why_unusable(table[header], "input", named=bool(chosen))
        if reason and chosen:
            message = f"the column {header!r} cannot be an input: {reason}"
            raise BanachError(message, hint="leave it out", place="--input")
        if not chosen and table[header].nunique() <= 1:
            reason = "it is the same in every case, so the model holds for that value only"
        if reason:
            notes.append(f"The column {header!r} is not used: {reason}.")
            continue
        used.append(header)
        if is_text(table[header]):
            notes.append(
                f"The column {header!r} is a category: each of its values is a channel of 0 and 1."
            )
    channels = []
    if used:
        names = table_array(table, used, categories_in([table], used))[COLUMN]
        channels = [str(name) for name in names.to_numpy()]
    return Part({"file": path, "key": key, "columns": used}, channels, notes=notes)
