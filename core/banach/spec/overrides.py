"""`--set key.path=value`."""

from dataclasses import replace
from typing import Any

from banach.errors import BanachError, Key
from banach.spec.document import MAX_NESTING, Document, parse


def overridden(document: Document, assignment: str) -> Document:
    """The document with one key set. The value is YAML, and replaces all that was there."""
    path, equals, text = assignment.partition("=")
    key: Key = tuple(int(p) if p.isdecimal() else p for p in path.strip().split("."))
    if not equals or "" in key or len(key) > MAX_NESTING:
        raise BanachError(
            f"expected KEY=VALUE, found {assignment[:80]!r}",
            hint="for example, --set approximator.modes=12",
            place="--set",
        )
    value, _ = parse(text.encode(errors="replace"), f"--set {path}")
    places = {k: place for k, place in document.places.items() if k[: len(key)] != key}
    return replace(
        document, data=_with_value(document.data, key, value), places={**places, key: "--set"}
    )


def _with_value(data: Any, key: Key, value: Any) -> Any:
    """Copies along the path, since an alias may share these mappings with another key."""
    if not key:
        return value
    part, rest = key[0], key[1:]
    if isinstance(data, list):
        if not isinstance(part, int) or part >= len(data):
            message = f"expected an index below {len(data)} into a list, found {part!r}"
            raise BanachError(message, hint="or set the whole list", place="--set")
        return [*data[:part], _with_value(data[part], rest, value), *data[part + 1 :]]
    if not isinstance(data, dict):
        data = {"kind": data} if isinstance(data, str) else {}
    return {**data, part: _with_value(data.get(part), rest, value)}
