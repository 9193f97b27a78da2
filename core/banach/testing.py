"""The laws of `banach check`, for a plugin's own tests.

@pytest.mark.parametrize("space", SPACES)
def test_laws(space):
    assert_laws(MyEncoder(size=4), space=space)
"""

from collections.abc import Mapping
from typing import Any

from banach.components.registry import installed
from banach.components.stages import STAGES, Stage
from banach.model.saving import reloaded
from banach.spec.loading import load_spec
from banach.tools.check.drawing import UNREAD_FILES, fitting_stages
from banach.tools.check.examples import Smooth, mesh_of, scattered
from banach.tools.check.rehearsal import rehearse
from banach.tools.check.runner import Search, Verdict, check
from banach.tools.check.subjects import Subject, assert_close, values_of, with_values

__all__ = [
    "SPACES",
    "Search",
    "Smooth",
    "Subject",
    "Verdict",
    "assert_close",
    "assert_laws",
    "mesh_of",
    "rehearse",
    "reloaded",
    "scattered",
    "values_of",
    "verdicts_on",
    "with_values",
]

#: A circle, an interval, and a rectangle that mixes the two and has several channels.
SPACES: tuple[dict[str, Any], ...] = (
    {"domain": {"x": [0, "2*pi"]}, "periodic": True},
    {"domain": {"x": [-1, 2]}},
    {"domain": {"x": [0, 1], "y": [0, 3]}, "periodic": ["x"], "grid": "cells", "channels": 2},
)


def verdicts_on(
    *stages: Stage,
    space: Mapping[str, Any] = SPACES[0],
    output: Mapping[str, Any] | None = None,
    data: Mapping[str, Any] = UNREAD_FILES,
    law: str | None = None,
) -> list[Verdict]:
    """The verdicts on `stages`, which need not be installed. Others are chosen to fit them."""
    registry = installed()
    added = [type(stage) for stage in stages if not registry.entry(stage.role, stage.kind)]
    registry = registry.including(*added, distribution="the test", version="")
    problem = {"input": dict(space), "output": dict(output or space), "data": dict(data)}
    given = {stage.role: stage for stage in stages}
    fitting = fitting_stages(registry, problem, given)
    # If none fits, loading any completion says why.
    completion = fitting[0] if fitting else {r: next(iter(registry.kinds(r))) for r in STAGES}
    subjects = {*given, "operator"} if len(given) == len(STAGES) else {*given}
    search = Search(law=law, choose=lambda trials: [t for t in trials if t[1].name in subjects])
    return check(load_spec(problem | completion | given, registry=registry), search)


def assert_laws(*stages: Stage, **options: Any) -> None:
    """Raise an `AssertionError` unless `stages` obey their laws. Options are `verdicts_on`'s."""
    verdicts = verdicts_on(*stages, **options)
    broken = [
        f"the {each.subject} {each.status} on '{each.law}' with {each.case}: {each.reason}"
        for each in verdicts
        if each.status != "passed"
    ]
    if broken or not verdicts:
        raise AssertionError("\n".join(broken) or "the stages claim no such law")
