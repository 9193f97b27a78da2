"""The whole state of a run, in one file that is replaced atomically."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, final

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import PyTree
from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError

from banach.components.phases import Phase
from banach.errors import BanachError
from banach.io.storage import pack, write_atomically
from banach.model.manifest import CHECKPOINT, digest
from banach.operator.operator import Operator
from banach.operator.trees import arrays_by_path, filled
from banach.training.executors.step import Step
from banach.training.state import Record, State

_CHECKSUM = "sha256"
_HEADER = "header"


@final
class Header(BaseModel):
    """All of a checkpoint that is not an array.

    Attributes:
        identity: What must not change if the run is to be continued: its settings and its data.
        replaces_model: Whether the folder holds another run's model, which stays until this ends.
        record: Where the run has got to.
    """

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    identity: dict[str, Any]
    replaces_model: bool
    record: Record


@final
@dataclass(frozen=True)
class Checkpoint:
    """A state as read from disk, before its arrays are put back into trees."""

    header: Header
    arrays: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The checkpoint in a run's folder. Raises a `BanachError` if it cannot be used."""
        message = "the checkpoint is damaged"
        hint = "restore it from a copy, or start again with --overwrite"
        try:
            arrays = safetensors.numpy.load((folder / CHECKPOINT).read_bytes())
            is_intact = arrays.pop(_CHECKSUM).tobytes() == _checksum(arrays)
            if is_intact and _HEADER in arrays:
                return cls(Header.model_validate_json(arrays.pop(_HEADER).tobytes()), arrays)
            if is_intact:
                message = "the checkpoint is from a release of Banach that trains differently"
                hint = "finish the run with that release, or start again with --overwrite"
        except (SafetensorError, KeyError, ValueError):
            pass
        raise BanachError(message, hint=hint, place=str(folder / CHECKPOINT))

    def restore(self, operator: Operator, phases: Sequence[Phase]) -> State:
        """The state, for a run whose operator has the structure of `operator`."""
        record, optimizer = self.header.record, None
        if record.phase < len(phases):
            step = Step(operator, phases[record.phase])
            optimizer = jax.eval_shape(step.initial_optimizer, step.weights)
        try:
            trees = filled(_trees(State(record, operator, operator, optimizer)), self.arrays)
        except ValueError as error:
            raise BanachError(
                f"the checkpoint does not fit the installed plugins: {error}",
                hint="resume with the versions that began the run, or start again with --overwrite",
            ) from None
        return State(record, **trees)


def save_checkpoint(header: Header, state: State, folder: Path) -> None:
    """Write a state into a run's folder, in place of any earlier one."""
    arrays = arrays_by_path(_trees(state))
    arrays[_HEADER] = np.frombuffer(header.model_dump_json().encode(), np.uint8)
    arrays[_CHECKSUM] = np.frombuffer(_checksum(arrays), np.uint8)
    write_atomically(folder / CHECKPOINT, pack(arrays))


def _trees(state: State) -> dict[str, PyTree]:
    return {"operator": state.operator, "best": state.best, "optimizer": state.optimizer}


def _checksum(arrays: Mapping[str, Any]) -> bytes:
    return digest(pack(arrays)).encode()
