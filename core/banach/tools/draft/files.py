"""Divides the files on the command line into those of the inputs and those of the outputs."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from banach.errors import BanachError
from banach.io.entries import entries_in
from banach.io.patterns import files_of, is_pattern
from banach.tools.draft.request import Files, Request

_QUOTE = 'write each pattern in quotes, as in `banach init "in_*.npy" "out_*.npy"`'


def files_by_side(request: Request) -> tuple[Files, Files]:
    """The inputs' files and the outputs' files.

    A shell replaces a pattern by its files. Where only one reading of such a list is possible,
    the pattern is found again, so that its wildcard still names the cases.
    """
    files = request.files
    if len(files) <= 2:
        _check_not_two_runs(request)
        return files[0], files[-1]
    if not any(is_pattern(file) for file in files):
        series = _series(files)
        if _hold_both_sides(files, request):
            joined = one_set(files)
            return joined, joined
        patterns = [_pattern_of(each) for each in series]
        if len(patterns) == 2 and patterns[0] and patterns[1]:
            return patterns[0], patterns[1]
    raise BanachError(
        f"cannot tell which of the {len(files)} files hold inputs, and which hold outputs",
        hint=f"{_QUOTE}; if each file holds both, name them with --input and --output",
    )


def one_set(files: Sequence[Path]) -> Files:
    """Files whose cases are joined, as one pattern if there is one that finds them."""
    return _pattern_of(files) or tuple(files)


def _series(files: Sequence[Path]) -> list[list[Path]]:
    """The files in runs of like names: the same but for numbers, or else of one folder and kind."""
    series = [list(run) for _, run in itertools.groupby(files, _without_numbers)]
    if len(series) != 2:
        series = [list(run) for _, run in itertools.groupby(files, lambda f: (f.parent, f.suffix))]
    return series


def _without_numbers(file: Path) -> str:
    return re.sub(r"\d+", "0", file.as_posix())


def _pattern_of(files: Sequence[Path]) -> Path | None:
    """A pattern that finds exactly these files, if there is one. One file is its own pattern."""
    if len(files) == 1:
        return files[0]
    if len({len(file.parts) for file in files}) > 1:
        return None
    parts = []
    for names in zip(*(file.parts for file in files), strict=True):
        if len(set(names)) == 1:
            parts.append(names[0])
            continue
        # The wildcard takes whole words and numbers, so that run_10 and run_11 are not 0 and 1.
        words = [re.findall(r"\d+|[^\W\d_]+|.", name, re.DOTALL) for name in names]
        start = _common_start(words)
        end = _common_start([each[len(start) :][::-1] for each in words])[::-1]
        parts.append("".join([*start, "*", *end]))
    pattern = Path(*parts)
    return pattern if sorted(files_of(pattern)) == sorted(files) else None


def _common_start(lists: list[list[str]]) -> list[str]:
    columns = zip(*lists, strict=False)
    return [words[0] for words in itertools.takewhile(lambda each: len(set(each)) == 1, columns)]


def _hold_both_sides(files: Sequence[Path], request: Request) -> bool:
    """Whether the first and the last file each hold every array that was asked for."""
    if not (request.input.keys and request.output.keys):
        return False
    keys = {*request.input.keys, *request.output.keys}
    return all(key in entries_in(file) for file in (files[0], files[-1]) for key in keys)


def _check_not_two_runs(request: Request) -> None:
    """Two files mean inputs and outputs, but a shell also makes them of a pattern such as run*."""
    first, last = request.files[0], request.files[-1]
    if first == last or _without_numbers(first) != _without_numbers(last):
        return
    if request.input.keys != request.output.keys and _hold_both_sides(request.files, request):
        pattern = _pattern_of(request.files) or "run*.nc"
        raise BanachError(
            f"{first} and {last} each hold both inputs and outputs, so they may be two parts of "
            "one set; two files would mean inputs from the first and outputs from the second",
            hint=f'to join them, give a pattern in quotes: "{pattern}"',
        )
