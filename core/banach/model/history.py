"""The loss and the validation error of each epoch, as a CSV file."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from banach.components.observers import Epoch as Epoch
from banach.errors import BanachError
from banach.io.storage import write_atomically
from banach.model.manifest import HISTORY

_COLUMNS = ("phase", "epoch", "loss", "validation_error", "seconds")
#: Each of the loss's terms has a column, named with this in front.
_TERM = "loss:"


def save_history(history: Sequence[Epoch], folder: Path) -> None:
    """Write the history into a model's folder."""
    terms = list(dict.fromkeys(name for epoch in history for name in epoch.terms))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*_COLUMNS, *(_TERM + name for name in terms)])
    for epoch in history:
        fixed = [getattr(epoch, column) for column in _COLUMNS]
        writer.writerow([*fixed, *(epoch.terms.get(name) for name in terms)])
    write_atomically(folder / HISTORY, text.getvalue().encode())


def read_history(folder: Path) -> tuple[Epoch, ...]:
    """The history in a model's folder. It is empty if the file is absent."""
    if not (folder / HISTORY).exists():
        return ()
    try:
        with (folder / HISTORY).open(encoding="utf-8", newline="") as file:
            return tuple(_epoch(row) for row in csv.DictReader(file, restkey=""))
    except (ValidationError, UnicodeDecodeError, csv.Error):
        hint = "restore it from a copy, or delete it"
        raise BanachError("is damaged", hint=hint, place=str(folder / HISTORY)) from None


def _epoch(row: dict[str, str]) -> Epoch:
    fields = {column: row.get(column) or None for column in _COLUMNS}
    terms = {
        column.removeprefix(_TERM): value
        for column, value in row.items()
        if column.startswith(_TERM) and value
    }
    return Epoch.model_validate({**fields, "terms": terms})
