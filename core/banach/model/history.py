"""The loss and the validation error of each epoch, as a CSV file."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import final

from pydantic import BaseModel, ConfigDict, ValidationError

from banach.errors import BanachError
from banach.io.storage import write_atomically
from banach.model.manifest import HISTORY


@final
class Epoch(BaseModel):
    """A row of the history file."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    phase: str
    epoch: int
    loss: float
    validation_error: float | None
    seconds: float


def save_history(history: Iterable[Epoch], folder: Path) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, Epoch.model_fields, lineterminator="\n")
    writer.writeheader()
    writer.writerows(epoch.model_dump() for epoch in history)
    write_atomically(folder / HISTORY, text.getvalue().encode())


def read_history(folder: Path) -> tuple[Epoch, ...]:
    if not (folder / HISTORY).exists():
        return ()
    rows = csv.DictReader((folder / HISTORY).read_text("utf-8").splitlines())
    try:
        return tuple(Epoch.model_validate({k: v or None for k, v in row.items()}) for row in rows)
    except ValidationError:
        hint = "restore it from a copy, or delete it"
        raise BanachError("is damaged", hint=hint, place=str(folder / HISTORY)) from None
