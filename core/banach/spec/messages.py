"""Pydantic's errors, reworded to say what was expected and what to try."""

import json
import reprlib
from collections.abc import Iterator
from typing import Any, get_args, get_origin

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
_MISSING = "required, but missing"


def explain(
    invalid: ValidationError, data: dict[str, Any], registry: Registry
) -> list[BanachError]:
    """One error for each mistake that Pydantic found in a spec's `data`."""
    errors: list[BanachError] = []
    for details in invalid.errors():
        # Pydantic's path also has the tags of unions, such as <list>, and markers such as [key].
        key = tuple(part for part in details["loc"] if not str(part).startswith(("<", "[")))
        # A list whose items failed is also reported as too short.
        has_faulty_items = any(error.key[: len(key)] == key for error in errors)
        if details["type"] == "too_short" and has_faulty_items:
            continue
        errors.append(_reworded(details, key, _fields_beside(key, data, registry)))
    # A misspelt key is one mistake, so the key that was meant is not also reported as missing.
    meant = {_key_meant(error) for error in errors}
    return [error for error in errors if not (error.message == _MISSING and error.key in meant)]


def _key_meant(error: BanachError) -> Key | None:
    """The key that an error's hint suggests in place of a misspelt one."""
    if not error.hint.startswith("did you mean"):
        return None
    return (*error.key[:-1], error.hint.split("'")[1])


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
            message = _MISSING
        case _:
            found = "nothing" if details["input"] is None else reprlib.repr(details["input"])
            message = f"expected {_expected(details)}, found {found}"
    return BanachError(message, hint=hint, key=key)


def _expected(details: ErrorDetails) -> str:
    """What was expected, as in `at least 1 item`, cut out of Pydantic's sentence."""
    if details["type"] in _EXPECTED:
        return _EXPECTED[details["type"]]
    text = details["msg"].removeprefix("Input should be ").rpartition(" should have ")[2]
    for ending in (" after validation", ", unable"):
        text = text.partition(ending)[0]
    return text


def _describe(name: str, field: FieldInfo) -> str:
    """A setting's documentation and its default, as a hint."""
    description = " ".join((field.description or "").split())
    if isinstance(field.default, int | float | str):
        description += f" Leave it out to get {json.dumps(field.default)}."
    return f"{name}: {description}"


def _fields_beside(key: Key, data: Any, registry: Registry) -> dict[str, FieldInfo]:
    """The fields of the innermost settings that hold `key`."""
    fields = Spec.model_fields
    inner: type[Settings] | None = None
    is_mapping = False
    for part in key[:-1]:
        try:
            data = data[part]
        except (LookupError, TypeError):
            break
        if is_mapping:  # this part is one of the user's own names
            is_mapping = False
        elif isinstance(part, str):
            annotation = fields[part].annotation if part in fields else None
            inner = next(_settings_in(annotation), None)
            is_mapping = get_origin(annotation) is dict
        if inner is None or is_mapping or not isinstance(data, dict):
            continue
        if issubclass(inner, Component):
            inner = registry.find(inner.role, data.get("kind"))
        fields = inner.model_fields
    return fields


def _settings_in(annotation: Any) -> Iterator[type[Settings]]:
    """The classes of settings in a type annotation, such as `tuple[StoredArray, ...] | None`."""
    arguments = get_args(annotation)
    if arguments:
        for argument in arguments:
            yield from _settings_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
