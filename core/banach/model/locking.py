"""Keeps two writers out of one model's folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from banach.errors import BanachError

LOCK = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder` and hold its lock, or refuse if another process or thread holds it.

    The holder may take it again. The system frees it when a process ends, however it ends.
    """
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise BanachError("is a file", hint="give a folder for the model", place=str(nearest))
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.resolve() / LOCK, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BanachError(
            "another run is training or saving a model here",
            hint="wait until it ends, or choose another folder",
            place=str(folder),
        ) from None
    try:
        yield
    finally:
        lock.release()
