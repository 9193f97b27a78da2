"""Patterns such as `run*.h5`, in which `*` and `?` stand for text within one name."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path


def natural_order(name: str) -> str:
    """A key for sorting, by which run9 comes before run10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def is_pattern(file: Path) -> bool:
    return bool(re.search(r"[*?]", str(file))) and not file.exists()


def files_of(file: Path | Sequence[Path]) -> list[Path]:
    """The files that a spec names. A pattern's come in the order of the numbers in their names."""
    if not isinstance(file, Path):
        return [found for each in file for found in files_of(each)]
    if not is_pattern(file):
        return [file]
    pattern = glob.escape(str(file)).replace("[*]", "*").replace("[?]", "?")
    found = sorted(glob.glob(pattern), key=natural_order)  # noqa: PTH207 (it may be absolute)
    return [Path(name) for name in found] or [file]


def matches(pattern: Path, file: Path) -> re.Match[str] | None:
    """The match of a file with a pattern. Its groups are what each run of wildcards stands for."""
    expression = ""
    for part in re.split(r"([*?]+)", pattern.as_posix()):
        if part.startswith(("*", "?")):
            expression += f"({part.replace('*', '[^/]*').replace('?', '[^/]')})"
        else:
            expression += re.escape(part)
    return re.fullmatch(expression, file.as_posix())


def case_name(pattern: Path, file: Path) -> str:
    """What a file calls its case: the names in its path that have wildcards, or else its stem."""
    parts = file.with_suffix("").parts
    varying = [
        part
        for part, given in zip(parts, pattern.parts, strict=False)
        if "*" in given or "?" in given
    ]
    return "/".join(varying) or file.stem
