"""The whole state of a run, in one file that is replaced atomically."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, final

import numpy as np
import safetensors.numpy
from jaxtyping import PyTree
from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError

from banach.errors import BanachError
from banach.io.storage import pack, write_atomically
from banach.model.history import Epoch, save_history
from banach.model.manifest import CHECKPOINT, digest
from banach.operator.operator import Operator
from banach.operator.trees import arrays_by_path, filled

_CHECKSUM = "sha256"
_RECORD = "record"


@final
class Record(BaseModel):
    """All of a run's state that is not an array."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    #: What must not change if the run is to be continued: its settings and its data.
    identity: dict[str, Any]
    phase: int = 0
    step: int = 0
    progress: float = 0.0
    first_loss: float | None = None
    epoch_loss: float = 0.0
    best_error: float = math.inf
    seconds: float = 0.0
    history: tuple[Epoch, ...] = ()

    def with_(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


@final
@dataclass(frozen=True)
class State:
    record: Record
    operator: Operator
    best: Operator
    #: None between phases.
    optimizer: PyTree = None


@final
@dataclass(frozen=True)
class Checkpoint:
    """A state as read from disk, before its arrays are put back into trees."""

    record: Record
    arrays: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            arrays = safetensors.numpy.load((folder / CHECKPOINT).read_bytes())
            if arrays.pop(_CHECKSUM).tobytes() == _checksum(arrays):
                return cls(Record.model_validate_json(arrays.pop(_RECORD).tobytes()), arrays)
        except (SafetensorError, KeyError, ValueError):
            pass
        raise BanachError(
            "the checkpoint is damaged",
            hint="restore it from a copy, or start again with --overwrite",
            place=str(folder / CHECKPOINT),
        )

    def restore(self, like: State) -> State:
        try:
            return State(self.record, **filled(_trees(like), self.arrays))
        except ValueError as error:
            raise BanachError(
                f"the checkpoint does not fit the installed plugins: {error}",
                hint="resume with the versions that began the run, or start again with --overwrite",
            ) from None


def save_checkpoint(state: State, folder: Path) -> None:
    arrays = arrays_by_path(_trees(state))
    arrays[_RECORD] = np.frombuffer(state.record.model_dump_json().encode(), np.uint8)
    arrays[_CHECKSUM] = np.frombuffer(_checksum(arrays), np.uint8)
    write_atomically(folder / CHECKPOINT, pack(arrays))
    save_history(state.record.history, folder)


def differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """Where two runs' identities differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in dict.fromkeys([*old, *new]):
            yield from differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield f"{key} was {old}, and is now {new}"


def _trees(state: State) -> dict[str, PyTree]:
    return {"operator": state.operator, "best": state.best, "optimizer": state.optimizer}


def _checksum(arrays: Mapping[str, Any]) -> bytes:
    return digest(pack(arrays)).encode()
