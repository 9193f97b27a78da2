"""The folder in which a run keeps its checkpoints and its model."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, final

from banach.errors import BanachError
from banach.model.history import save_history
from banach.model.locking import LOCK, locked
from banach.model.manifest import CHECKPOINT, DERIVED, FILES, MANIFEST, Manifest
from banach.model.model import Model
from banach.model.replacing import current_file
from banach.model.saving import save_model
from banach.runtime.hosts import host_rank
from banach.spec.files import check_not_read
from banach.spec.model import Spec
from banach.training.checkpoints import Checkpoint, Header, save_checkpoint
from banach.training.state import State


@final
class RunFolder:
    """A folder that a run has claimed. Every process reads it, and the first writes it.

    If it holds another run's model, this run writes only its checkpoint until it has finished.

    Attributes:
        path: Where it is.
        checkpoint: The checkpoint to resume from, if any.
        is_finished: Whether the run to resume has already finished.
    """

    def __init__(self, path: Path, *, resume: bool, overwrite: bool) -> None:
        self.path = path
        self.checkpoint: Checkpoint | None = None
        self.is_finished = False
        self._replaces_model = current_file(path, MANIFEST).is_file()
        self._saved_at = -float("inf")
        if resume and (path / CHECKPOINT).is_file():
            self.checkpoint = Checkpoint.read(path)
            self._replaces_model = self.checkpoint.header.replaces_model
        elif resume and self._replaces_model and Manifest.read(path).finished:
            self.is_finished = True
        elif not overwrite:
            _check_free(path)

    @property
    def seconds_since_checkpoint(self) -> float:
        return time.monotonic() - self._saved_at

    def save_checkpoint(self, state: State, identity: dict[str, Any]) -> None:
        """Keep `state`, so that the run can be resumed from it."""
        header = Header(identity=identity, replaces_model=self._replaces_model, record=state.record)
        save_checkpoint(header, state, self.path)
        if not self._replaces_model:
            save_history(state.record.history, self.path)
        self._saved_at = time.monotonic()

    def save_model(self, model: Model) -> None:
        """Keep the run's model. An unfinished one never takes the place of another run's."""
        if model.metadata.finished:
            save_model(model.operator, model.metadata, self.path)
            (self.path / CHECKPOINT).unlink()
        elif not self._replaces_model:
            save_model(model.operator, model.metadata, self.path)


@contextmanager
def claimed(path: Path, spec: Spec, *, resume: bool, overwrite: bool) -> Iterator[RunFolder]:
    """Lock a folder for a run. If it is new and the run writes nothing, it is removed again."""
    if resume and overwrite:
        raise BanachError("expected --resume or --overwrite, found both", hint="give only one")
    # An observer's paths are where it writes, not what it reads.
    readers = (spec.encoder, spec.approximator, spec.decoder, spec.data, spec.training.objective)
    check_not_read([path / name for name in (*FILES, *DERIVED)], *readers)
    writes = host_rank() == 0
    is_new = not path.exists()
    with locked(path) if writes else nullcontext():
        try:
            yield RunFolder(path, resume=resume, overwrite=overwrite)
        finally:
            if writes and is_new and [file.name for file in path.iterdir()] == [LOCK]:
                with suppress(OSError):
                    (path / LOCK).unlink()
                    path.rmdir()


def _check_free(path: Path) -> None:
    taken = [name for name in (*FILES, *DERIVED) if current_file(path, name).exists()]
    if taken:
        raise BanachError(
            f"already holds a model or a run ({', '.join(taken)})",
            hint="choose another --out, continue it with --resume, or replace it with --overwrite",
            place=str(path),
        )
