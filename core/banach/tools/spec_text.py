"""Writes a spec as YAML, in which a user's text can be nothing but text."""

import json
import os
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from banach.errors import BanachError

_WIDTH = 100
_PLAIN = re.compile(r"(\.\./)*[A-Za-z][\w./-]*", re.ASCII)


def check_yaml_name(out: Path) -> None:
    """Refuse an `--out` whose name does not say that it is YAML."""
    if out.suffix not in (".yaml", ".yml"):
        raise BanachError(f"expected a name that ends in .yaml, found {out}", place="--out")


def comment(sentences: Iterable[str]) -> list[str]:
    """The lines of a comment."""
    text = _escaped(" ".join(dict.fromkeys(sentences)))
    return [f"# {line}" for line in textwrap.wrap(text, _WIDTH - 2, break_on_hyphens=False)]


def entry(key: str, value: Any, folder: Path, indent: str = "") -> list[str]:
    """The lines of a key and its value: one line, or one for each item of a list of mappings.

    Args:
        key: The key.
        value: Plain data, in which paths become relative to `folder`.
        folder: Where the spec will be.
        indent: What each line begins with.
    """
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return [f"{indent}{key}:", *(f"{indent}  - {_flow(item, folder)}" for item in value)]
    return [f"{indent}{key}: {_flow(value, folder)}"]


def _flow(value: Any, folder: Path) -> str:
    """YAML on one line. Text is quoted unless it is a plain name."""
    if isinstance(value, dict):
        items = [
            f"{_flow(key, folder)}: {_flow(item, folder)}"
            for key, item in value.items()
            if item is not None
        ]
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_flow(item, folder) for item in value)}]"
    if isinstance(value, Path):
        value = Path(os.path.relpath(value.resolve(), folder.resolve())).as_posix()
        if value.startswith("~"):
            value = f"./{value}"  # or it would be read as a home folder
    if isinstance(value, str):
        if _PLAIN.fullmatch(value) and value.lower() not in ("true", "false", "null"):
            return value
        return _escaped(json.dumps(value, ensure_ascii=False))
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return json.dumps(value)


def _escaped(text: str) -> str:
    """The text, with YAML's escapes for line breaks and for what a terminal would act on."""
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)
