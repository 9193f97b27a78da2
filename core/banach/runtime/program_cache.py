"""Keeps compiled programs on disk, so that a repeated command starts sooner."""

import os
from contextlib import suppress
from pathlib import Path

_MOST_BYTES = 2**30


def keep_compiled_programs(folder: Path) -> None:
    """Have JAX cache its programs in `folder`, unless the user has chosen a place.

    It works through the environment, so that JAX need not be imported.
    """
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            _remove_unfinished(folder)
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
            os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_MOST_BYTES))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


def _remove_unfinished(folder: Path) -> None:
    """Remove what a failed write left, which JAX would stumble over at each later write.

    JAX writes a program to KEY-cache and then the time to KEY-atime, while it holds a lock.
    """
    names = {file.name for file in folder.iterdir()}
    keys = [name.removesuffix("-cache") for name in names if name.endswith("-cache")]
    unfinished = [key for key in keys if f"{key}-atime" not in names]
    if not unfinished:
        return
    from filelock import FileLock  # slow to import, and seldom needed

    with FileLock(folder / ".lockfile", timeout=10):
        for key in unfinished:
            if not (folder / f"{key}-atime").exists():
                (folder / f"{key}-cache").unlink(missing_ok=True)
