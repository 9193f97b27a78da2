"""Replaces the files of a model all at once, in a folder that may hold other files too.

The new files are written to a hidden folder. Renaming that folder is the one step that makes them
the model. They are then moved into place, and until that is done a reader finds them where they
wait. So a crash at any time leaves the old model or the new one.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_BEING_WRITTEN = ".saving"
_WAITING = ".saved"


def current_file(folder: Path, name: str) -> Path:
    """Where the model in `folder` has its file `name`."""
    waiting = folder / _WAITING / name
    return waiting if waiting.exists() else folder / name


@contextmanager
def replacing_files(folder: Path) -> Iterator[Path]:
    """An empty folder, whose files then replace those of `folder`. The caller holds its lock."""
    _move_into_place(folder)
    staging = folder / _BEING_WRITTEN
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        yield staging
        staging.replace(folder / _WAITING)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _move_into_place(folder)


def _move_into_place(folder: Path) -> None:
    waiting = folder / _WAITING
    if waiting.is_dir():
        for file in sorted(waiting.iterdir()):
            file.replace(folder / file.name)
        waiting.rmdir()
