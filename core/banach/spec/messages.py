"""Pydantic's errors, reworded to say what was expected and what to try."""

import json
import reprlib
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from banach.components.base import Component
from banach.components.registry import Registry
from banach.errors import BanachError, Key, suggest
from banach.settings import Settings
from banach.spec.model import Spec

_EXPECTED = {
    "model_type": "a mapping of keys to values",
    "dict_type": "a mapping of keys to values",
    "tuple_type": "a list, such as [a, b]",
    "int_from_float": "a whole number",
    "int_type": "a whole number",
    "path_type": "a file's path",
    "string_type": "text (quote it if it looks like a number)",
}


def explain(
    invalid: ValidationError, data: dict[str, Any], registry: Registry
) -> list[BanachError]:
    errors: list[BanachError] = []
    for details in invalid.errors():
        key = tuple(part for part in details["loc"] if not str(part).startswith(("<", "[")))
        # A list whose items failed is also reported as too short.
        if details["type"] == "too_short" and any(e.key[: len(key)] == key for e in errors):
            continue
        errors.append(_reworded(details, key, _fields_beside(key, data, registry)))
    # A misspelt key is one mistake, not also a missing key.
    meant = {(*e.key[:-1], e.hint.split("'")[1]) for e in errors if e.hint.startswith("did you")}
    return [e for e in errors if not (e.key in meant and e.message == "required, but missing")]


def _reworded(details: ErrorDetails, key: Key, fields: dict[str, FieldInfo]) -> BanachError:
    name = next((part for part in reversed(key) if part in fields), None)
    hint = _describe(name, fields[name]) if isinstance(name, str) else ""
    match details["type"], details.get("ctx", {}).get("error"):
        case _, ValueError(args=[BanachError() as error]):
            return BanachError(error.message, hint=error.hint or hint, key=(*key, *error.key))
        case _, ValueError() as error:
            message = str(error)
        case "extra_forbidden" | "invalid_key", _:
            return BanachError("unknown key", hint=suggest(key[-1], fields, "keys here"), key=key)
        case "missing", _:
            message = "required, but missing"
        case kind, _:
            expected = _EXPECTED.get(kind) or details["msg"].removeprefix("Input should be ")
            expected = expected.split(" should have ")[-1].split(" after validation")[0]
            found = "nothing" if details["input"] is None else reprlib.repr(details["input"])
            message = f"expected {expected.split(', unable')[0]}, found {found}"
    return BanachError(message, hint=hint, key=key)


def _describe(name: str, field: FieldInfo) -> str:
    plain = isinstance(field.default, int | float | str)
    default = f" Leave it out to get {json.dumps(field.default)}." if plain else ""
    return f"{name}: {' '.join((field.description or '').split())}{default}"


def _fields_beside(key: Key, data: Any, registry: Registry) -> dict[str, FieldInfo]:
    """The fields of the innermost settings that hold `key`."""
    fields = Spec.model_fields
    inner: type[Settings] | None = None
    for part in key[:-1]:
        try:
            data = data[part]
        except (LookupError, TypeError):
            break
        if isinstance(part, str):
            inner = next(_settings_in(fields[part].annotation), None) if part in fields else None
        if inner is None or not isinstance(data, dict):
            continue
        if issubclass(inner, Component):
            inner = registry.find(inner.role, data.get("kind"))
        fields = inner.model_fields
    return fields


def _settings_in(annotation: Any) -> Iterator[type[Settings]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _settings_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
