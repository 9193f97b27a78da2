"""From a file, a bundled name or a mapping to a checked `Spec`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError

from banach.components.learning import Objective
from banach.components.registry import Registry, installed
from banach.components.sources import Problem, Source, TrajectorySource
from banach.components.stages import STAGES, Approximator, Recipe
from banach.errors import BanachError, SpecError, suggest
from banach.io.memory import InMemory
from banach.io.memory_runs import RunsInMemory
from banach.spec.bundled import bundled_specs
from banach.spec.document import Document, read_document
from banach.spec.inference import type_errors
from banach.spec.messages import explain
from banach.spec.model import Spec
from banach.spec.overrides import overridden

SpecLike = str | os.PathLike[str] | Mapping[str, Any]

_PROBLEM_SECTIONS = ("input", "output", "data")
#: The keys that an `output` with no `domain` does not take from the input.
OF_CHANNELS = ("channels", "vectors", "tensors", "features", "tags", "labels")


def load_spec(
    spec: SpecLike, overrides: Iterable[str] = (), *, registry: Registry | None = None
) -> Spec:
    """Read and type-check a spec. No data are read, and JAX is not imported.

    Args:
        spec: A YAML or JSON file, the name of a bundled spec, or a mapping.
        overrides: Changes to it, each of the form `key.path=value`.
        registry: The components that it may name. By default, the installed ones.

    Raises:
        SpecError: With every error found.
    """
    return checked(document_of(spec), overrides, registry or installed())


def with_data(
    spec: Spec | SpecLike,
    data: Any,
    overrides: Iterable[str] = (),
    *,
    registry: Registry | None = None,
) -> Spec:
    """A checked spec whose source holds `data`, from Python: inputs and outputs, or trajectories.

    The spec needs no `data` section. Of one that it has, only the keys that suit data in memory
    are kept, such as `test` and `symmetries`.
    """
    if isinstance(spec, Spec):
        document = Document(spec.model_dump(mode="json", exclude_unset=True))
        registry = registry or spec.registry
    else:
        document = document_of(spec)
    for override in overrides:
        document = overridden(document, override)
    registry = registry or installed()
    filled = _with_defaults(document.data, registry)
    from banach.io.python_runs import PythonRuns, are_runs  # it imports NumPy

    if are_runs(data, filled):
        runs = PythonRuns.of(data, filled)
        section = RunsInMemory.section_for(runs, filled)
        result = checked(replace(document, data=document.data | {"data": section}), (), registry)
        assert isinstance(result.data, RunsInMemory)
        return result.model_copy(update={"data": result.data.holding(runs)})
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
    """The spec that a document describes, after the `overrides`, or else a `SpecError`."""
    for override in overrides:
        document = overridden(document, override)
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
            for name in Spec.model_fields
            if name in data and name not in faulty
        }
    errors += type_errors(sections, registry)
    if errors:
        raise SpecError(_located(errors, document))
    if "learning_rate" not in (document.data.get("training") or {}):
        # It is the recipe's, which fine-tuning lowers.
        spec.training.model_fields_set.discard("learning_rate")
    spec._document = document
    spec._registry = registry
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
    errors = type_errors(parts, registry)
    if errors:
        raise SpecError(_located(errors, document))
    return Problem.of(parts["input"].type, parts["output"].type, parts["data"])


def document_of(spec: SpecLike) -> Document:
    """The unchecked sections of a file, a bundled spec or a mapping."""
    if isinstance(spec, Mapping):
        return Document(dict(spec))
    path = Path(spec)
    bundled = bundled_specs()
    if not path.is_file() and str(path) in bundled:
        return read_document(bundled[str(path)], folder=Path())
    if not path.exists() or path.is_dir():
        hint = suggest(path.stem, bundled, "bundled specs")
        raise BanachError("no such spec file or bundled spec", hint=hint, place=str(path))
    return read_document(path, folder=path.parent)


def _with_defaults(data: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """Fill in the defaults that depend on other keys. An empty section counts as absent."""
    given = {name: section for name, section in data.items() if section is not None}
    data = {"hardware": {}, "training": {}, **_with_default_stages(given, registry)}
    space, output = data.get("input"), data.get("output")
    if output is None and isinstance(space, dict) and (space.get("features") or space.get("tags")):
        # The next state has the channels of the present one.
        of_state = {key: space[key] for key in ("channels", "vectors", "tensors") if key in space}
        output = of_state if _has_trajectories(data, registry) else {}
    if output is None:
        data["output"] = space
    elif isinstance(space, dict) and isinstance(output, dict) and "domain" not in output:
        inherited = {key: value for key, value in space.items() if key not in OF_CHANNELS}
        data["output"] = inherited | output

    if isinstance(data["training"], dict):
        data["training"] = _with_step_objective(data, registry)
        data["training"] = _with_recipe(data, registry)
    return data


def _has_trajectories(data: dict[str, Any], registry: Registry) -> bool:
    source = registry.entry("source", _as_mapping(data.get("data")).get("kind"))
    return source is not None and issubclass(source.component, TrajectorySource)


def _with_step_objective(data: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """The `training` section, with a network's default objective if the data are trajectories."""
    training: dict[str, Any] = data["training"]
    section = _as_mapping(data.get("data"))
    stage = registry.entry("approximator", _as_mapping(data.get("approximator")).get("kind"))
    if not _has_trajectories(data, registry):
        return training
    if stage is None or not issubclass(stage.component, Approximator):
        return training
    # Only single pairs carry the noise that a study adds to the outputs.
    if not stage.component.trainable or section.get("output_noise"):
        return training
    default = {"kind": stage.component.recipe.step_objective}
    return training | {"objective": default | _as_mapping(training.get("objective", {}))}


def _with_default_stages(data: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """If a stage is left out, add the source's default for each key that is."""
    entry = registry.entry("source", _as_mapping(data.get("data")).get("kind"))
    is_whole = all(_as_mapping(data.get(role)).get("kind") for role in STAGES)
    if is_whole or not (entry and issubclass(entry.component, Source)):
        return data
    filled = dict(data)
    for name, default in entry.component.default_sections.items():
        given = data.get(name, {})
        if isinstance(given, dict):
            filled[name] = default | given
    return filled


def _with_recipe(data: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """The `training` section, with the approximator's recipe for the keys that it lacks."""
    training = data["training"]
    entry = registry.entry("approximator", _as_mapping(data.get("approximator")).get("kind"))
    recipe = Recipe()
    if entry is not None and issubclass(entry.component, Approximator):
        recipe = entry.component.recipe
        if entry.component.trainable:
            recipe = _for_objective(recipe, data, registry)
    filled = {"learning_rate": recipe.learning_rate, "batch_size": recipe.batch_size, **training}
    for role in ("objective", "loss", "optimizer"):
        filled[role] = {"kind": getattr(recipe, role)} | _as_mapping(training.get(role, {}))
    if filled["optimizer"]["kind"] == recipe.optimizer:
        filled["optimizer"] = {**recipe.optimizer_settings, **filled["optimizer"]}
    return filled


def _for_objective(recipe: Recipe, data: dict[str, Any], registry: Registry) -> Recipe:
    """The recipe as the objective adjusts it. Equations choose one that learns from them."""
    objectives: dict[str, Any] = registry.kinds(Objective.role)
    if _as_mapping(data.get("physics")).get("equations") and recipe.objective == Recipe().objective:
        suitable = [kind for kind, objective in objectives.items() if objective.takes_unsolved]
        recipe = replace(recipe, objective=next(iter(suitable), recipe.objective))
    kind = _as_mapping(data["training"].get("objective", {})).get("kind", recipe.objective)
    entry = registry.entry(Objective.role, kind)
    if entry is not None and issubclass(entry.component, Objective):
        return entry.component.recipe(recipe)
    return recipe


def _as_mapping(component: Any) -> dict[str, Any]:
    """A component's section as a mapping, even if it was written as a bare name."""
    return component if isinstance(component, dict) else {"kind": component}


@cache
def _section(name: str) -> TypeAdapter[Any]:
    """A validator for one section of a spec alone."""
    field = Spec.model_fields[name]
    annotation: Any = Annotated[field.annotation, *field.metadata, None]
    return TypeAdapter(annotation)


def _located(errors: list[BanachError], document: Document) -> list[BanachError]:
    """The errors with their file and line, in the file's order."""
    if any(error.key[0] == "input" for error in errors):
        errors = [error for error in errors if not _is_inherited(error, document)]
    for error in errors:
        error.place = document.place(error.key)
    order = {place: rank for rank, place in enumerate(document.places.values())}
    return sorted(errors, key=lambda error: order.get(error.place, -1))


def _is_inherited(error: BanachError, document: Document) -> bool:
    """Whether an error is in a key that `output` took from `input`, and so is a repeat."""
    if error.key[0] != "output":
        return False
    written = document.data.get("output")
    if not isinstance(written, dict):
        return True
    return len(error.key) > 1 and error.key[1] not in written
