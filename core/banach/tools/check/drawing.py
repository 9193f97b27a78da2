"""Draws well-typed specs from the installed stages. Settings come from each stage's schema."""

import itertools
import json
import math
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import hypothesis
from hypothesis import strategies
from hypothesis.errors import Unsatisfiable
from pydantic import ValidationError

from banach.components.registry import Registry
from banach.components.sources import Problem
from banach.components.stages import STAGES
from banach.errors import BanachError, SpecError, suggest
from banach.spec.bundled import bundled_specs
from banach.spec.inference import join
from banach.spec.loading import load_spec
from banach.spec.space import Space

Sections = dict[str, Any]

#: No check opens these.
UNREAD_FILES = {"kind": "files", "input": {"file": "a.npy"}, "output": {"file": "u.npy"}}

_PROBLEM = {"input", "output", "data"}


def draw_specs(registry: Registry, count: int, seed: int, plugin: str | None) -> list[Sections]:
    """Up to `count` different specs that load. Each has a stage of `plugin`, if one is named."""
    stages = [entry for entry in registry if entry.component.role in STAGES]
    focus = [entry.component for entry in stages if plugin in (None, entry.distribution)]
    if not focus:
        hint = suggest(plugin, {entry.distribution for entry in stages}, "plugins with stages")
        hint = "; ".join([hint, *registry.faults])
        raise BanachError(f"no stage comes from {plugin!r}", hint=hint)
    bundled = [
        load_spec(name).model_dump(mode="json", include=_PROBLEM) for name in bundled_specs()
    ]
    known = strategies.sampled_from(list({json.dumps(each): each for each in bundled}.values()))
    rng, share = random.Random(seed), math.ceil(count / len(focus))

    def candidates(role: str, kind: str) -> list[str]:
        """More than the stage's share, since Hypothesis likes to vary an example only slightly."""
        found: set[str] = set()

        @hypothesis.seed(rng.random())
        @hypothesis.settings(
            max_examples=10 + 5 * share,
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(strategies.data(), _problems() | _problems() | known)
        def draw(data: strategies.DataObject, problem: Sections) -> None:
            spec = _draw_spec(data, registry, problem, role, kind)
            hypothesis.assume(spec)
            found.add(json.dumps(spec))

        with suppress(Unsatisfiable):
            draw()
        return rng.sample(sorted(found), len(found))

    chosen = rng.sample(focus, min(count, len(focus)))
    in_turns = itertools.zip_longest(*(candidates(stage.role, stage.kind) for stage in chosen))
    distinct = dict.fromkeys(filter(None, itertools.chain.from_iterable(in_turns)))
    return [json.loads(text) for text in distinct][:count]


def fitting_stages(
    registry: Registry, problem: Sections, fixed: Mapping[str, Any]
) -> list[Sections]:
    """Every choice of three stages that fits `problem`, given the `fixed` ones."""
    spaces = [Space.model_validate(problem[side]).type for side in ("input", "output")]
    typed = Problem.of(spaces[0], spaces[1], _component(registry, "source", problem["data"]))
    options = [[fixed[role]] if role in fixed else _defaults(registry, role) for role in STAGES]

    def fits(encoder: Any, approximator: Any = None, decoder: Any = None) -> bool:
        with suppress(BanachError):
            join(typed, encoder, approximator, decoder)
            return True
        return False

    return [
        dict(zip(STAGES, (encoder, approximator, decoder), strict=True))
        for encoder in filter(fits, options[0])
        for decoder in options[2]
        if fits(encoder, None, decoder)
        for approximator in options[1]
        if fits(encoder, approximator, decoder)
    ]


def _component(registry: Registry, role: str, section: Sections) -> Any:
    settings = {key: value for key, value in section.items() if key != "kind"}
    component = registry.find(role, section["kind"])
    return component.model_validate(settings, context={"registry": registry})


@cache
def _defaults(registry: Registry, role: str) -> list[Any]:
    stages = []
    for component in registry.kinds(role).values():
        with suppress(ValidationError):
            stages.append(component())
    return stages


def _draw_spec(
    data: strategies.DataObject, registry: Registry, problem: Sections, role: str, kind: str
) -> Sections | None:
    def settings(role: str, kind: str) -> Sections:
        return {"kind": kind} | data.draw(_settings(registry, role, kind))

    def one_of(*choices: Any) -> Any:
        return data.draw(strategies.sampled_from(choices))

    with suppress(SpecError, ValidationError):
        chosen = settings(role, kind)
        if fitting := fitting_stages(registry, problem, {role: _component(registry, role, chosen)}):
            others = one_of(*fitting)
            spec = problem | {
                r: chosen if r == role else settings(r, others[r].kind) for r in STAGES
            }
            spec["hardware"] = {"precision": one_of("float64", "float32")}
            spec["training"] = {r: one_of(*registry.kinds(r)) for r in ("loss", "optimizer")}
            load_spec(spec, registry=registry)
            return spec
    return None


@cache
def _settings(registry: Registry, role: str, kind: str) -> strategies.SearchStrategy[Sections]:
    """Small values, which compile quickly and are where edge cases live."""
    choices = {}
    for name, described in registry.find(role, kind).model_json_schema()["properties"].items():
        forms = described.get("anyOf", [described])
        if values := [value for form in forms for value in _values(form, registry)]:
            choices[name] = strategies.sampled_from(values)
    return strategies.fixed_dictionaries(choices)


def _values(form: Mapping[str, Any], registry: Registry) -> Sequence[Any]:
    least = form.get("minimum", form.get("ge", 1))
    match form:
        case {"enum": values}:
            return list(values)
        case {"x-role": role}:
            return list(registry.kinds(role))
        case {"type": "boolean"}:
            return False, True
        case {"type": "integer"} if form.get("default", 0) < 2000:  # larger ones are limits
            return range(least, min(least + 3, form.get("maximum", least + 3)) + 1)
        case {"type": "null"}:
            return [None]
    return ()


@strategies.composite
def _spaces(draw: strategies.DrawFn, like: Sections | None = None) -> Sections:
    ends = strategies.sampled_from([[0, 1], [0, "2*pi"], [-3, 0.5]])
    names = "xyz"[: draw(strategies.sampled_from([1, 1, 2, 2, 3]))]
    domain = like["domain"] if like else {name: draw(ends) for name in names}
    return {
        "domain": domain,
        "periodic": [name for name in domain if draw(strategies.booleans())],
        "grid": draw(strategies.sampled_from([None, "nodes", "left", "cells"])),
        "channels": draw(strategies.integers(1, 3)),
    }


@strategies.composite
def _problems(draw: strategies.DrawFn) -> Sections:
    space = draw(_spaces())
    output = draw(strategies.just(space) | _spaces(like=space) | _spaces())
    problem = {"input": space, "output": output, "data": dict(UNREAD_FILES)}
    for side in ("input", "output"):
        form = draw(strategies.sampled_from(["grid"] * 5 + ["points", "points", "scalars"]))
        if form == "scalars":
            problem[side] = {"domain": {}, "channels": problem[side]["channels"]}
        elif form == "points":
            problem["data"][side] = problem["data"][side] | {"points": {"file": "xy.npy"}}
    return problem
