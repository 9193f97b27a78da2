"""Changes one setting of a spec, as `--set key.path=value` does."""

from dataclasses import replace
from typing import Any

from banach.errors import BanachError, Key
from banach.spec.document import MAX_NESTING, Document, parse


def overridden(document: Document, assignment: str, option: str = "--set") -> Document:
    """The document with one key set by an `option`. The YAML value replaces what was there."""
    path, equals, text = assignment.partition("=")
    key: Key = tuple(int(part) if part.isdecimal() else part for part in path.strip().split("."))
    if not equals or "" in key or len(key) > MAX_NESTING:
        raise BanachError(
            f"expected KEY=VALUE, found {assignment[:80]!r}",
            hint="for example, --set approximator.modes=12",
            place="--set",
        )
    value, _ = parse(text.encode(errors="replace"), f"--set {path}")
    # The lines of the keys that were replaced no longer apply.
    places = {other: place for other, place in document.places.items() if other[: len(key)] != key}
    places[key] = option
    return replace(document, data=_with_value(document.data, key, value), places=places)


def _with_value(data: Any, key: Key, value: Any) -> Any:
    """A copy of `data` with `value` at `key`.

    Nothing is changed in place, since a YAML alias may share these mappings with another key.
    """
    if not key:
        return value
    part, rest = key[0], key[1:]
    if isinstance(data, list):
        if not isinstance(part, int) or part >= len(data):
            message = f"expected an index below {len(data)} into a list, found {part!r}"
            raise BanachError(message, hint="or set the whole list", place="--set")
        return [*data[:part], _with_value(data[part], rest, value), *data[part + 1 :]]
    if isinstance(data, str):  # a component that was given by its bare name
        data = {"kind": data}
    elif not isinstance(data, dict):
        data = {}
    return {**data, part: _with_value(data.get(part), rest, value)}
