"""From a file, a bundled name or a mapping to a checked `Spec`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
from pathlib import Path
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError

from banach.components.registry import Registry, installed
from banach.components.sources import Problem
from banach.components.stages import Recipe
from banach.errors import BanachError, SpecError, suggest
from banach.io.memory import InMemory
from banach.spec.bundled import bundled_specs
from banach.spec.document import Document, read_document
from banach.spec.inference import type_errors
from banach.spec.messages import explain
from banach.spec.model import Spec
from banach.spec.overrides import overridden

SpecLike = str | os.PathLike[str] | Mapping[str, Any]

_PROBLEM_SECTIONS = ("input", "output", "data")
#: The keys that an `output` with no `domain` does not take from the input.
OF_CHANNELS = ("channels", "vectors", "tensors", "labels")


def load_spec(
    spec: SpecLike, overrides: Iterable[str] = (), *, registry: Registry | None = None
) -> Spec:
    """Read and type-check a spec: a YAML or JSON file, a bundled spec's name or a mapping.

    Each override is `key.path=value`. Raises a `SpecError` that holds every error found.
    """
    document = Document(dict(spec)) if isinstance(spec, Mapping) else _find(Path(spec))
    return checked(document, overrides, registry or installed())


def with_data(
    spec: Spec | SpecLike,
    data: Any,
    overrides: Iterable[str] = (),
    *,
    registry: Registry | None = None,
) -> Spec:
    """A checked spec whose source holds `data`, a pair of inputs and outputs from Python.

    The spec needs no `data` section. Of one that it has, only the keys that suit data in memory
    are kept, such as `test` and `symmetries`.
    """
    if isinstance(spec, Spec):
        document, registry = (
            Document(spec.model_dump(mode="json", exclude_unset=True)),
            registry or spec.registry,
        )
    else:
        document = Document(dict(spec)) if isinstance(spec, Mapping) else _find(Path(spec))
    document = reduce(overridden, overrides, document)
    registry = registry or installed()
    filled = _with_defaults(document.data, registry)
    section = InMemory.section_for(data, filled)
    result = checked(replace(document, data=document.data | {"data": section}), (), registry)
    assert isinstance(result.data, InMemory)
    return result.model_copy(update={"data": result.data.holding(data)})


def with_overrides(spec: Spec, overrides: Sequence[str]) -> Spec:
    """A `Spec` with some keys set, each as `key.path=value`, and checked again."""
    if not overrides:
        return spec
    document = Document(spec.model_dump(mode="json", exclude_unset=True))
    result = checked(document, overrides, spec.registry)
    if type(result.data) is not type(spec.data):
        return result
    # A source may hold more than its settings, such as data that were given in Python.
    return result.model_copy(update={"data": spec.data.model_copy(update=dict(result.data))})


def checked(document: Document, overrides: Iterable[str], registry: Registry) -> Spec:
    document = reduce(overridden, overrides, document)
    data = _with_defaults(document.data, registry)
    context = {"registry": registry, "folder": document.folder}
    errors: list[BanachError] = []
    try:
        spec = Spec.model_validate(data, context=context)
        sections = dict(spec)
    except ValidationError as invalid:
        errors = explain(invalid, data, registry)
        # The sections that are sound can still be checked against each other.
        faulty = {error.key[0] for error in errors}
        sections = {
            name: _section(name).validate_python(data[name], context=context)
            for name in Spec.model_fields.keys() & data.keys() - faulty
        }
    errors += type_errors(sections, registry)
    if errors:
        raise SpecError(_located(errors, document))
    spec._document, spec._registry = document, registry
    return spec


def load_problem(sections: Mapping[str, Any], *, registry: Registry | None = None) -> Problem:
    """Check the `input`, `output` and `data` of a spec whose stages are not chosen yet.

    Raises:
        SpecError: With every error found in those sections.
    """
    registry = registry or installed()
    document = Document(dict(sections))
    data = _with_defaults(document.data, registry)
    context = {"registry": registry, "folder": document.folder}
    errors: list[BanachError] = []
    try:
        Spec.model_validate(data, context=context)
    except ValidationError as invalid:
        errors = [e for e in explain(invalid, data, registry) if e.key[0] in _PROBLEM_SECTIONS]
    if errors:
        raise SpecError(_located(errors, document))
    parts = {
        name: _section(name).validate_python(data[name], context=context)
        for name in _PROBLEM_SECTIONS
    }
    if errors := type_errors(parts, registry):
        raise SpecError(_located(errors, document))
    return Problem.of(parts["input"].type, parts["output"].type, parts["data"])


def _find(path: Path) -> Document:
    bundled = bundled_specs()
    if not path.is_file() and str(path) in bundled:
        return read_document(bundled[str(path)], folder=Path())
    if not path.exists() or path.is_dir():
        hint = suggest(path.stem, bundled, "bundled specs")
        raise BanachError("no such spec file or bundled spec", hint=hint, place=str(path))
    return read_document(path, folder=path.parent)


def _with_defaults(data: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """Fill in the defaults that depend on other keys. An empty section counts as absent."""
    data = {"hardware": {}, "training": {}} | {k: v for k, v in data.items() if v is not None}
    space, output = data.get("input"), data.get("output")
    if output is None:
        data["output"] = space
    elif isinstance(space, dict) and isinstance(output, dict) and "domain" not in output:
        data["output"] = {k: v for k, v in space.items() if k not in OF_CHANNELS} | output

    if isinstance(data["training"], dict):
        data["training"] = _with_recipe(data["training"], data.get("approximator"), registry)
    return data


def _with_recipe(training: dict[str, Any], approximator: Any, registry: Registry) -> dict[str, Any]:
    kind = approximator.get("kind") if isinstance(approximator, dict) else approximator
    entry = registry.entry("approximator", kind)
    recipe: Recipe = getattr(entry and entry.component, "recipe", Recipe())
    filled = {"learning_rate": recipe.learning_rate, "batch_size": recipe.batch_size, **training}
    for role in ("objective", "loss", "optimizer"):
        given = training.get(role, {})
        given = given if isinstance(given, dict) else {"kind": given}
        filled[role] = {"kind": getattr(recipe, role)} | given
    if filled["optimizer"]["kind"] == recipe.optimizer:
        filled["optimizer"] = {**recipe.optimizer_settings, **filled["optimizer"]}
    return filled


@cache
def _section(name: str) -> TypeAdapter[Any]:
    field = Spec.model_fields[name]
    annotation: Any = Annotated[field.annotation, *field.metadata, None]
    return TypeAdapter(annotation)


def _located(errors: list[BanachError], document: Document) -> list[BanachError]:
    """The errors in the file's order, less those that `output` only inherited from `input`."""
    written = document.data.get("output")
    order = {place: rank for rank, place in enumerate(document.places.values())}
    in_input = {error.key[1:2] for error in errors if error.key[0] == "input"}
    kept = []
    for error in errors:
        inherited = not isinstance(written, dict) or not set(error.key[1:2]) <= written.keys()
        if error.key[0] == "output" and in_input and (written is None or inherited):
            continue
        error.place = document.place(error.key)
        kept.append(error)
    return sorted(kept, key=lambda error: order.get(error.place, -1))
