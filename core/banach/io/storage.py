"""Writes files so that a crash leaves either the old content or the new."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """Have an OSError name `path`, where it names no file or only a temporary one."""
    try:
        yield
    except OSError as error:
        if error.filename is not None and ".partial" not in str(error.filename):
            raise
        if error.errno is None or error.errno <= 0:
            raise OSError(f"cannot write {path}: {error.strerror or error}") from error
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file beside `path`, which takes its place once it is whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with naming_failures(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Save `content` at `path`. If that fails, the old file stays whole."""
    with replacing(path) as file:
        file.write(content)


def pack(arrays: Mapping[str, Any]) -> bytes:
    """Named arrays as the content of a safetensors file."""
    # Safetensors silently scrambles an array that is not contiguous.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous)
