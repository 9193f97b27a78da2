"""Picks a method by a quick cross-validation on the training split."""

import logging
from dataclasses import dataclass, field
from typing import Any, final

import numpy as np
from pydantic import TypeAdapter

from banach.components.choice import Choice
from banach.components.registry import installed
from banach.components.sources import Source
from banach.errors import BanachError, under_key
from banach.model.building import sampling_of
from banach.model.scoring import ratio_on
from banach.runtime.devices import running_on
from banach.spec.candidates import candidates_for
from banach.spec.loading import load_problem, load_spec
from banach.spec.model import Spec
from banach.tools.draft.invariants import proposed_step
from banach.tools.folds import LEAST_PAIRS, ROLLOUT_STEPS, Fold, folds_of, rollout_ratio
from banach.training.run import train

Sections = dict[str, Any]

_MOST_SAMPLES = 2000
#: A method must beat the baseline by this factor, or its lead may be the folds' noise.
_LEAD = 0.9
#: A method whose error is this share of the mean's is exact, and no other can improve on it.
_EXACT = 1e-5

#: A closed form replaces a preferred network only if its error is below this share of the mean's.
_NEARLY_EXACT = 0.01

_log = logging.getLogger(__name__)


@final
@dataclass
class Selection:
    """The outcome of a cross-validation.

    Attributes:
        sections: The best method's `encoder`, `approximator`, `decoder` and any other sections.
        ratios: Each method's error on held-out pairs, as a share of the error of always answering
            with the mean output. It depends on neither units nor offsets. For trajectories it is
            the `ratio_to_trivial` of rollouts.
        failures: For each method that diverged or was refused, the reason.
        note: What a reader of the draft should know of the best method.
        measure: What the ratios are, in words.
        step: For trajectories, the `step` section that the training runs support.
        step_notes: What a reader should know of it.
    """

    sections: Sections = field(default_factory=dict)
    ratios: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    note: str = ""
    measure: str = "Errors in a quick cross-validation, as shares of the mean output's"
    step: Sections = field(default_factory=dict)
    step_notes: list[str] = field(default_factory=list)


def choose_method(sections: Sections, minutes: float) -> Selection:
    """Try the installed plugins' candidates. The test set plays no part.

    Args:
        sections: The `input`, `output` and `data` of a spec.
        minutes: How long to train each network. With 0, only closed forms are tried.
    """
    problem = load_problem(sections)
    adapter: TypeAdapter[Source] = TypeAdapter(Choice[Source])
    source = adapter.validate_python(sections["data"], context={"registry": installed()})
    with under_key("data"):
        pairs = source.training_pairs(problem)
    if len(pairs) < LEAST_PAIRS:
        raise BanachError(
            f"expected at least {LEAST_PAIRS + 1} pairs to choose a method, found {len(pairs)} "
            "to train on"
        )
    candidates = candidates_for(problem, sampling_of(pairs))
    methods = {candidate.name: candidate for candidate in candidates}
    preferred = next((each.name for each in candidates if each.is_preferred), None)
    folds = folds_of(pairs, _MOST_SAMPLES)

    selection = Selection()
    if pairs.steps is not None:
        selection.measure = (
            f"Errors of validation rollouts of up to {ROLLOUT_STEPS} steps, as shares of the "
            "better of the first and the mean state's"
        )
        selection.step, selection.step_notes = proposed_step(pairs, problem.output)
        sections = sections | {"step": selection.step}
    ratios: dict[str, list[float]] = {}
    for name, method in methods.items():
        spec = load_spec(sections | dict(method.sections))
        is_solved = any(ratio < _EXACT for ratio in selection.ratios.values())
        # A trial of seconds says nothing of a preferred network, which needs minutes.
        if spec.descends and (is_solved or not minutes or preferred):
            continue
        _log.info("Trying %s", name)
        spec = spec.with_training(minutes=minutes or None, validation=0, calibration=0)
        try:
            ratios[name] = [_ratio(spec, fold) for fold in (folds[:1] if spec.descends else folds)]
        except BanachError as error:
            selection.failures[name] = error.message
        else:
            selection.ratios[name] = float(np.mean(ratios[name]))
    if not ratios and not preferred:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in selection.failures.items())
        raise BanachError(
            f"no method could be trained on these data ({reasons or 'none fits their spaces'})",
            hint="write the spec yourself, or give --minutes above 0 to try networks",
        )
    best = methods[_unless_outdone(preferred, ratios) if preferred else _best(ratios)]
    selection.sections, selection.note = dict(best.sections), best.note
    if len({len(each) for each in ratios.values()}) > 1:
        there = f"{best.name} had {ratios[best.name][0]:.2g}"
        selection.measure += f" (networks had only the first fold, where {there})"
    return selection


def _ratio(spec: Spec, fold: Fold) -> float:
    kept, held = fold
    model = train(spec, data=kept, quiet=True)
    if held.steps is not None:
        return rollout_ratio(model, held)
    with running_on(model.spec.hardware):
        ratio = ratio_on(model.operator, held, kept.outputs.mean())
    if not np.isfinite(ratio):
        raise BanachError("its error is not finite")
    return ratio


def _unless_outdone(preferred: str, ratios: dict[str, list[float]]) -> str:
    """The preferred network, unless the best method is nearly exact."""
    if not ratios:
        return preferred
    best = _best(ratios)
    return best if np.mean(ratios[best]) < _NEARLY_EXACT else preferred


def _best(ratios: dict[str, list[float]]) -> str:
    """The first method, which is the simplest, unless another clearly beats it on its folds."""
    baseline, *others = ratios
    if np.mean(ratios[baseline]) < _EXACT:
        return baseline
    shares = {baseline: _LEAD}
    for name in others:
        count = min(len(ratios[name]), len(ratios[baseline]))
        shares[name] = sum(ratios[name][:count]) / (sum(ratios[baseline][:count]) or 1e-300)
    return min(shares, key=shares.__getitem__)
