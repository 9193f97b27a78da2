"""Saves a result through the installed writers, so that a failure leaves the old one whole."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import xarray as xr

from banach.components.registry import installed
from banach.errors import BanachError
from banach.io.roles import Writer
from banach.io.storage import naming_failures

#: About this much of a result is in memory while it is written.
CHUNK_BYTES = 2**26


def writer_for(path: Path) -> Writer:
    """The installed writer for a path's suffix.

    Raises:
        BanachError: If there is none, or the path is a folder that a result may not replace.
    """
    writers: Any = installed().kinds(Writer.role).values()
    by_suffix = {suffix: writer for writer in reversed(writers) for suffix in writer.suffixes}
    if path.suffix.lower() not in by_suffix:
        raise BanachError(
            f"cannot write {path}: no installed writer knows its suffix",
            hint=f"end the name with one of: {', '.join(sorted(by_suffix))}",
        )
    writer: Writer = by_suffix[path.suffix.lower()]()
    for file in writer.files(path):
        if file.is_dir() and not writer.may_replace(file):
            raise BanachError(
                f"cannot write {file}: it is a folder with other things than a result in it",
                hint="choose another name, or move the folder away",
            )
    return writer


def write_result(path: Path, result: xr.Dataset) -> list[Path]:
    """Save a result in the format of the path's suffix, in place of any earlier one.

    The writer works in a temporary folder beside `path`. Only when it has finished are its files
    moved into place, and the earlier result's other files, such as bounds, removed.

    Args:
        path: The result's main file.
        result: Labelled variables, as `Writer.write` describes them.

    Returns:
        The files that were written.
    """
    writer = writer_for(path)
    with naming_failures(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(prefix=".banach-", suffix=".partial", dir=path.parent))
        try:
            (work / "new").mkdir()
            (work / "old").mkdir()
            writer.write(work / "new" / path.name, result)
            _check_declared(writer, path, work / "new")
            _flush(work / "new")
            written = _exchange(writer.files(path), work / "new", work / "old")
            shutil.rmtree(work / "old")
        finally:
            # What is still in `old` could not be put back, and is the only copy of it.
            shutil.rmtree(work / "new", ignore_errors=True)
            for folder in (work / "old", work):
                with suppress(OSError):
                    folder.rmdir()
    return written


def case_chunks(result: xr.Dataset) -> Iterator[tuple[slice, xr.Dataset]]:
    """A result in parts that fit in memory.

    Yields:
        A slice of the cases, and the result for those cases with its values loaded. A result with
        no axis of cases comes whole.
    """
    cases = result.attrs.get("case_dimension")
    if cases not in result.dims:
        yield slice(None), result.compute()
        return
    count = result.sizes[cases]
    step = max(1, math.floor(count * CHUNK_BYTES / max(1, result.nbytes)))
    for start in range(0, count, step):
        part = slice(start, min(start + step, count))
        yield part, result.isel({cases: part}).compute()


def result_chunks(result: xr.Dataset) -> Iterator[tuple[dict[Any, slice], xr.Dataset]]:
    """`case_chunks`, where a case that is too large is cut along its first axis, such as time.

    Yields:
        A slice for each axis that is cut, and that part of the result with its values loaded.
    """
    cases = result.attrs.get("case_dimension")
    count = result.sizes.get(cases, 1)
    largest = max(result.values(), key=lambda variable: variable.size)
    axis = next((dimension for dimension in largest.dims if dimension != cases), None)
    if result.nbytes <= count * CHUNK_BYTES or axis in (
        None,
        result.attrs.get("channel_dimension"),
    ):
        for part, chunk in case_chunks(result):
            yield {cases: part}, chunk
        return
    length = result.sizes[axis]
    step = max(1, length * count * CHUNK_BYTES // result.nbytes)
    for case, start in product(range(count), range(0, length, step)):
        parts = {cases: slice(case, case + 1), axis: slice(start, min(start + step, length))}
        yield parts, result.isel(parts, missing_dims="ignore").compute()


def _check_declared(writer: Writer, path: Path, folder: Path) -> None:
    made = {file.name for file in folder.iterdir()}
    if path.name not in made or made - {file.name for file in writer.files(path)}:
        raise BanachError(
            f"cannot write {path}: the writer {writer.kind!r} made the files {sorted(made)}",
            hint="a writer must make the file that it is given, and list any other in `files`",
        )


def _flush(folder: Path) -> None:
    """Have the files reach the disk, before they replace anything."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())


def _exchange(files: tuple[Path, ...], new: Path, old: Path) -> list[Path]:
    """Move the earlier result into `old`, and the one in `new` into its place; or else neither."""
    written = [file for file in files if (new / file.name).exists()]
    main = files[0]
    # Old bounds leave first and new ones come last, so they never lie beside the other result.
    moves = [(file, old / file.name) for file in files[1:] if os.path.lexists(file)]
    # One file can replace another in a single step, but only the last step can never be undone.
    in_one_step = written == [main] and not main.is_dir() and (new / main.name).is_file()
    if os.path.lexists(main) and not in_one_step:
        moves.append((main, old / main.name))
    moves += [(new / file.name, file) for file in written]
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
    return written
