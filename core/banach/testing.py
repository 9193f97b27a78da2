"""The laws of `banach check` for a plugin's own tests, and helpers for writing new laws.

Example:
    ```python
    @pytest.mark.parametrize("space", SPACES)
    def test_laws(space):
        assert_laws(MyEncoder(size=4), space=space)
    ```
"""

from collections.abc import Mapping
from typing import Any

from banach.components.registry import installed
from banach.components.sources import Source
from banach.components.stages import STAGES, Stage
from banach.model.saving import reloaded
from banach.spec.loading import load_problem, load_spec
from banach.tools.check.assertions import assert_close, values_of, with_values
from banach.tools.check.compatible import UNREAD_FILES, compatible_stages
from banach.tools.check.counterexamples import CheckOptions, LawTest, Verdict
from banach.tools.check.dry_run import dry_run
from banach.tools.check.meshes import coordinates_at, mesh_of, scattered, stretched
from banach.tools.check.random_functions import RandomFunctions
from banach.tools.check.runner import check
from banach.tools.check.subjects import Subject
from banach.tools.check.synthetic_data import synthetic_pairs

__all__ = [
    "SPACES",
    "CheckOptions",
    "RandomFunctions",
    "Subject",
    "Verdict",
    "assert_close",
    "assert_laws",
    "coordinates_at",
    "dry_run",
    "mesh_of",
    "reloaded",
    "scattered",
    "stretched",
    "synthetic_pairs",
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
    *components: Stage | Source,
    space: Mapping[str, Any] = SPACES[0],
    output: Mapping[str, Any] | None = None,
    data: Mapping[str, Any] = UNREAD_FILES,
    law: str | None = None,
) -> list[Verdict]:
    """Test the laws that some stages, or a source, must obey.

    Args:
        *components: Stages or a source, at most one of each role. They need not be installed.
            Installed stages complete the operator. If all three stages are given, the operator's
            own laws are tested too.
        space: The spec's `input` section.
        output: Its `output` section. By default, the same as the input.
        data: Its `data` section, for a stage that needs a particular source.
        law: Test only the law of this kind.

    Returns:
        A verdict for each law that applies to each of the components.
    """
    registry = installed()
    added = [type(each) for each in components if not registry.entry(each.role, each.kind)]
    registry = registry.including(*added, distribution="the test", version="")

    given = {component.role: component for component in components}
    stages = {role: given[role] for role in STAGES if role in given}
    sections = {
        "input": dict(space),
        "output": dict(output or space),
        "data": given.get(Source.role, dict(data)),
    }
    choices = compatible_stages(registry, load_problem(sections, registry=registry), stages)
    if choices:
        others = choices[0]
    else:  # then loading the spec with any other stages says why nothing fits
        others = {role: next(iter(registry.kinds(role))) for role in STAGES}
    spec = load_spec(sections | others | stages, registry=registry)

    subjects = set(given)
    if len(stages) == len(STAGES):
        subjects.add("operator")

    def choose(tests: list[LawTest]) -> list[LawTest]:
        return [test for test in tests if test.subject.name in subjects]

    return check(spec, CheckOptions(law=law, choose=choose))


def assert_laws(*components: Stage | Source, **options: Any) -> None:
    """Test the laws that some stages, or a source, must obey.

    Args:
        *components: Stages or a source, at most one of each role.
        **options: `space`, `output`, `data` and `law`, as for `verdicts_on`.

    Raises:
        AssertionError: If a law is broken, or all its examples are refused, or none applies.
    """
    verdicts = verdicts_on(*components, **options)
    if not verdicts:
        raise AssertionError("the components claim no such law")
    broken = [
        f"the {each.subject} {each.status} on '{each.law}' with {each.case}: {each.reason}"
        for each in verdicts
        if each.status != "passed"
    ]
    if broken:
        raise AssertionError("\n".join(broken))
