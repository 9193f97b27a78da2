"""Hypothesis strategies for the sections of a spec."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from hypothesis import strategies

from banach.components.registry import Registry
from banach.tools.check.compatible import UNREAD_FILES, Sections

#: A whole number with a larger default than this is a limit, which a small value would trip.
_LARGEST_SIZE = 2000


@strategies.composite
def problems(draw: strategies.DrawFn) -> Sections:
    """The `input`, `output` and `data` of a spec, on grids, scattered points or scalars."""
    space = draw(_spaces())
    output = draw(strategies.just(space) | _spaces(like=space) | _spaces())
    problem = {"input": space, "output": output, "data": dict(UNREAD_FILES)}
    for side in ("input", "output"):
        form = draw(strategies.sampled_from(["grid"] * 5 + ["points"] * 2 + ["scalars"]))
        if form == "scalars":
            problem[side] = {"domain": {}, "channels": problem[side]["channels"]}
        elif form == "points":
            problem["data"][side] = problem["data"][side] | {"points": {"file": "xy.npy"}}
    return problem


@strategies.composite
def _spaces(draw: strategies.DrawFn, like: Sections | None = None) -> Sections:
    """A space, on the same box as `like` if that is given."""
    ends = strategies.sampled_from([[0, 1], [0, "2*pi"], [-3, 0.5]])
    dimension = draw(strategies.sampled_from([1, 1, 2, 2, 3]))
    domain = like["domain"] if like else {name: draw(ends) for name in "xyz"[:dimension]}
    return {
        "domain": domain,
        "periodic": [name for name in domain if draw(strategies.booleans())],
        "grid": draw(strategies.sampled_from([None, "nodes", "left", "cells"])),
        "channels": draw(strategies.integers(1, 3)),
    }


@cache
def small_settings(registry: Registry, role: str, kind: str) -> strategies.SearchStrategy[Sections]:
    """A component's section, with settings taken from its JSON Schema.

    Sizes are the smallest allowed. They compile quickly, and are where edge cases are.
    """
    choices = {"kind": strategies.just(kind)}
    for name, schema in registry.find(role, kind).model_json_schema()["properties"].items():
        values: list[Any] = []
        for alternative in schema.get("anyOf", [schema]):
            values += _small_values(alternative, registry)
        if values:
            choices[name] = strategies.sampled_from(values)
    return strategies.fixed_dictionaries(choices)


def _small_values(schema: Mapping[str, Any], registry: Registry) -> Sequence[Any]:
    """A few values that a schema allows, or none if the setting should keep its default."""
    match schema:
        case {"enum": values}:
            return list(values)
        case {"x-role": role}:
            return list(registry.kinds(role))
        case {"type": "boolean"}:
            return [False, True]
        case {"type": "integer"} if schema.get("default", 0) < _LARGEST_SIZE:
            least = schema.get("minimum", schema.get("ge", 1))
            most = min(least + 3, schema.get("maximum", least + 3))
            return range(least, most + 1)
        case {"type": "null"}:
            return [None]
    return []
