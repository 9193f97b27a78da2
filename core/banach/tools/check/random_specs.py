"""Draws random specs from the installed stages. Every one of them passes `validate`."""

import itertools
import json
import math
import random
from contextlib import suppress
from functools import lru_cache

import hypothesis
from hypothesis import strategies
from hypothesis.errors import Unsatisfiable
from pydantic import ValidationError

from banach.components.base import Component
from banach.components.registry import Registry
from banach.components.sources import Problem
from banach.components.stages import STAGES
from banach.errors import BanachError, SpecError, suggest
from banach.progress import progress_bar
from banach.spec.bundled import bundled_specs
from banach.spec.loading import load_problem, load_spec
from banach.tools.check.compatible import Sections, compatible_stages
from banach.tools.check.strategies import problems, small_settings


def draw_specs(registry: Registry, count: int, seed: int, plugin: str | None) -> list[Sections]:
    """Draw different specs, in which the stages take turns to appear.

    Args:
        registry: The stages to draw from.
        count: The most specs to return.
        seed: Decides the specs.
        plugin: If given, each spec has a stage of this distribution.
    """
    rng = random.Random(seed)
    stages = _stages_of(registry, plugin)
    # Some stages fit only a particular source, which a bundled spec has.
    any_problem = problems() | problems() | strategies.sampled_from(_bundled_problems())
    # Hypothesis often varies an example only slightly, so draw many more than are needed.
    attempts = 10 + 5 * math.ceil(count / len(stages))
    by_stage = []
    chosen = rng.sample(stages, min(count, len(stages)))
    with progress_bar("Drawing combinations") as show:
        for stage in chosen:
            found = _specs_with(stage, registry, any_problem, attempts, rng)
            if not found and (own := _bundled_problems(stage)):
                found = _specs_with(stage, registry, strategies.sampled_from(own), attempts, rng)
            by_stage.append(found)
            show(len(by_stage) / len(chosen), stage.kind)

    distinct = {}
    for turn in itertools.zip_longest(*by_stage):
        for spec in turn:
            if spec is not None:
                distinct[json.dumps(spec)] = spec
    return list(distinct.values())[:count]


def _stages_of(registry: Registry, plugin: str | None) -> list[type[Component]]:
    entries = [entry for entry in registry if entry.component.role in STAGES]
    stages = [entry.component for entry in entries if plugin in (None, entry.distribution)]
    if not stages:
        hint = suggest(plugin, {entry.distribution for entry in entries}, "plugins with stages")
        hint = "; ".join([hint, *registry.faults])
        raise BanachError(f"no stage comes from {plugin!r}", hint=hint)
    return stages


def _bundled_problems(stage: type[Component] | None = None) -> list[Sections]:
    """The problems of the bundled specs: of all, or of those that have this stage."""
    found = []
    for name in bundled_specs():
        spec = load_spec(name)
        problem = spec.model_dump(mode="json", include={"input", "output", "data"})
        if problem not in found and (stage is None or isinstance(getattr(spec, stage.role), stage)):
            found.append(problem)
    return found


def _specs_with(
    stage: type[Component],
    registry: Registry,
    any_problem: strategies.SearchStrategy[Sections],
    attempts: int,
    rng: random.Random,
) -> list[Sections]:
    """Different specs that have this stage, in random order."""
    found: set[str] = set()

    @hypothesis.seed(rng.random())
    @hypothesis.settings(
        max_examples=attempts,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategies.data(), any_problem)
    def collect(data: strategies.DataObject, problem: Sections) -> None:
        try:
            spec = _draw_spec(data, registry, problem, stage)
            load_spec(spec, registry=registry)
        except (SpecError, ValidationError):
            hypothesis.reject()
        found.add(json.dumps(spec))

    with suppress(Unsatisfiable):
        collect()
    return [json.loads(text) for text in rng.sample(sorted(found), len(found))]


@lru_cache(maxsize=256)
def _loaded(problem: str, registry: Registry) -> Problem:
    """The problem in this JSON. The bundled ones are drawn often, and some are slow to check."""
    return load_problem(json.loads(problem), registry=registry)


def _draw_spec(
    data: strategies.DataObject, registry: Registry, problem: Sections, stage: type[Component]
) -> Sections:
    """Draw the stage's settings, then two other stages that fit it, then how they are trained."""
    section = data.draw(small_settings(registry, stage.role, stage.kind))
    settings = {key: value for key, value in section.items() if key != "kind"}
    fixed = {stage.role: stage.model_validate(settings, context={"registry": registry})}
    choices = compatible_stages(registry, _loaded(json.dumps(problem), registry), fixed)
    hypothesis.assume(choices)
    chosen = data.draw(strategies.sampled_from(choices))

    spec = dict(problem)
    for role in STAGES:
        if role == stage.role:
            spec[role] = section
        else:
            spec[role] = data.draw(small_settings(registry, role, chosen[role].kind))
    spec["hardware"] = {"precision": data.draw(strategies.sampled_from(["float64", "float32"]))}
    spec["training"] = {}
    for role in ("loss", "optimizer"):
        spec["training"][role] = data.draw(strategies.sampled_from(list(registry.kinds(role))))
    return spec
