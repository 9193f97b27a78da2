"""Writes a search's result as a short spec."""

from pathlib import Path
from typing import Any

from banach.errors import BanachError
from banach.io.storage import write_atomically
from banach.settings import Settings
from banach.spec.model import Spec
from banach.tools.spec_text import check_yaml_name, comment, entry
from banach.tools.tune.space import Changes, Space

#: A copy of the last spec that was written, which shows whether the user has edited that since.
_COPY = "written.yaml"
_LONGEST_LINE = 100


def check_replaceable(out: Path, folder: Path, *, overwrite: bool) -> None:
    """Refuse an `out` that holds anything but what the search in `folder` last wrote."""
    check_yaml_name(out)
    if out.is_dir():
        raise BanachError("is a folder", hint="give a file for the spec", place=str(out))
    copy = folder / _COPY
    is_own = out.exists() and copy.exists() and out.read_bytes() == copy.read_bytes()
    if out.exists() and not (is_own or overwrite):
        hint = "choose another --out, or add --overwrite"
        raise BanachError("already exists", hint=hint, place=str(out))


def write_spec(out: Path, folder: Path, space: Space, changes: Changes, summary: str) -> None:
    """Write the user's own keys with the `changes`, and with paths that start from `out`."""
    document, spec = space.changed(changes), space.spec(changes)
    lines = comment(["Written by `banach tune`.", summary])
    for name in Spec.model_fields:
        section = document.data.get(name)
        if document.folder.resolve() != out.parent.resolve():
            section = _with_paths(section, getattr(spec, name))
        if section or (name == "output" and section is not None):
            lines += _lines(name, section, out.parent)
    text = "\n".join([*lines, ""]).encode()
    write_atomically(folder / _COPY, text)
    write_atomically(out, text)


def _with_paths(written: Any, validated: Any) -> Any:
    """What the user wrote, with the absolute `Path` in place of each text that names a file."""
    if isinstance(validated, Path):
        return validated
    if isinstance(written, list) and isinstance(validated, tuple):
        return list(map(_with_paths, written, validated))
    if isinstance(written, dict) and isinstance(validated, Settings):
        return {
            key: _with_paths(part, getattr(validated, key, None)) for key, part in written.items()
        }
    return written


def _lines(name: str, section: Any, folder: Path) -> list[str]:
    if isinstance(section, dict) and list(section) == ["kind"]:
        section = section["kind"]
    lines = entry(name, section, folder)
    if len(lines[0]) <= _LONGEST_LINE or not isinstance(section, dict):
        return lines
    given = {key: value for key, value in section.items() if value is not None}
    inner = [line for key, value in given.items() for line in entry(key, value, folder, "  ")]
    return [f"{name}:", *inner]
