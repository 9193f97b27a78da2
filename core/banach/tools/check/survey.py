"""Checks many drawn combinations of spaces and installed stages."""

import random
from collections.abc import Iterator
from dataclasses import replace

import jax

from banach.components.registry import Registry
from banach.errors import RefusalError
from banach.progress import progress_bar
from banach.spec.loading import load_spec
from banach.tools.check.drawing import Sections, draw_specs
from banach.tools.check.runner import Search, Trial, Verdict, check, describe

#: The law that makes the type checker sound, and so is tested on every combination.
SOUNDNESS = "training-step"


def survey(
    registry: Registry, search: Search, *, combinations: int, laws: int, plugin: str | None = None
) -> Iterator[tuple[Sections, list[Verdict]]]:
    """Each drawn spec with its verdicts: a training step, and `laws` more that it claims."""
    specs, rng = draw_specs(registry, combinations, search.seed, plugin), random.Random(search.seed)

    def is_of_interest(trial: Trial) -> bool:
        subject = trial[1]
        entry = registry.entry(subject.name, subject.component.kind)
        return not plugin or bool(subject.stages) or bool(entry and entry.distribution == plugin)

    def choose(trials: list[Trial]) -> list[Trial]:
        always = [trial for trial in trials if trial[0].kind == SOUNDNESS]
        others = [t for t in trials if t[0].kind != SOUNDNESS and is_of_interest(t)]
        # Laws are drawn evenly, however many stages claim each.
        rng.shuffle(others)
        one_each = list({law.kind: (law, subject) for law, subject in others}.values())
        return always + rng.sample(one_each, min(laws, len(one_each)))

    with progress_bar("Checking combinations") as show:
        for done, sections in enumerate(specs, 1):
            try:
                verdicts = check(
                    load_spec(sections, registry=registry), replace(search, choose=choose)
                )
            except RefusalError as refusal:
                verdicts = [Verdict(SOUNDNESS, "operator", "refused", refusal.message)]
            except Exception as error:  # it did not even build
                verdicts = [Verdict(SOUNDNESS, "operator", "failed", describe(error))]
            yield sections, verdicts
            show(done / len(specs), f"{done}/{len(specs)}")
            if done % 25 == 0:
                jax.clear_caches()  # thousands of programs would exhaust the process's mappings
