"""Checks many random combinations of spaces and installed stages."""

import random
from collections.abc import Iterator
from dataclasses import replace

import jax

from banach.components.registry import Registry
from banach.errors import RefusalError
from banach.progress import progress_bar
from banach.spec.loading import load_spec
from banach.tools.check.compatible import Sections
from banach.tools.check.counterexamples import CheckOptions, LawTest, Verdict, describe_error
from banach.tools.check.random_specs import draw_specs
from banach.tools.check.runner import check
from banach.tools.check.subjects import Subject

#: This law shows that a spec which `validate` accepts can run, so every combination gets it.
_ALWAYS_TESTED = "training-step"
#: Thousands of compiled programs would exhaust the process's memory mappings.
_SPECS_BETWEEN_CLEARING = 25


def check_combinations(
    registry: Registry,
    options: CheckOptions,
    *,
    combinations: int,
    laws: int,
    plugin: str | None = None,
) -> Iterator[tuple[Sections, list[Verdict]]]:
    """Draw random specs, and test a few laws on each.

    Args:
        registry: The stages and laws to draw from.
        options: The seed, and the number of cases for each law.
        combinations: The most specs to draw.
        laws: How many laws to test on each, beside the training step.
        plugin: If given, each spec has a stage of this distribution, and the stages of others
            are tested only as parts of the operator.

    Yields:
        Each spec's sections, with its verdicts.
    """
    specs = draw_specs(registry, combinations, options.seed, plugin)
    rng = random.Random(options.seed)

    def choose(tests: list[LawTest]) -> list[LawTest]:
        always = []
        by_law: dict[str, list[LawTest]] = {}
        for test in tests:
            if test.law.kind == _ALWAYS_TESTED:
                always.append(test)
            elif plugin is None or _involves(test.subject, plugin, registry):
                by_law.setdefault(test.law.kind, []).append(test)
        # Each law is equally likely, however many of the stages claim it.
        kinds = rng.sample(list(by_law), min(laws, len(by_law)))
        return always + [rng.choice(by_law[kind]) for kind in kinds]

    with progress_bar("Checking combinations") as show:
        for done, sections in enumerate(specs, 1):
            yield sections, _check_sections(sections, registry, replace(options, choose=choose))
            show(done / len(specs), f"{done}/{len(specs)}")
            if done % _SPECS_BETWEEN_CLEARING == 0:
                jax.clear_caches()


def _involves(subject: Subject, plugin: str, registry: Registry) -> bool:
    if subject.is_operator:
        return True
    entry = registry.entry(subject.name, subject.component.kind)
    return entry is not None and entry.distribution == plugin


def _check_sections(sections: Sections, registry: Registry, options: CheckOptions) -> list[Verdict]:
    """The verdicts on one spec. If it cannot even be built, it cannot take a training step."""
    try:
        return check(load_spec(sections, registry=registry), options)
    except RefusalError as refusal:
        return [Verdict(_ALWAYS_TESTED, "operator", "refused", refusal.message)]
    except Exception as error:
        return [Verdict(_ALWAYS_TESTED, "operator", "failed", describe_error(error))]
