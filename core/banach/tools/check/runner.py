"""Searches for a counterexample to each law that a subject claims."""

import random
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, final

import hypothesis
import jax
from hypothesis import strategies
from hypothesis.errors import NoSuchExample

from banach.components.laws import Case, Law
from banach.errors import BanachError, RefusalError, suggest
from banach.model.model import load
from banach.model.saving import Folder
from banach.progress import progress_bar
from banach.runtime.batching import available_cores, calls_lapack
from banach.runtime.devices import running_on
from banach.runtime.hardware import Hardware
from banach.spec.model import Spec
from banach.tools.check.examples import Smooth
from banach.tools.check.specimens import (
    fitted,
    randomised,
    stand_in_inputs,
    stand_in_pairs,
    subjects_of,
)
from banach.tools.check.subjects import Subject

Status = Literal["passed", "failed", "refused", "not claimed"]
Trial = tuple[Law, Subject]

_LIBRARIES = {"jax", "equinox", "numpy"}


@final
@dataclass(frozen=True)
class Verdict:
    """One law on one subject. It is `refused` if the subject declined every example."""

    law: str
    subject: str
    status: Status
    reason: str = ""
    #: The simplest failing case found.
    case: Case | None = None


@final
@dataclass(frozen=True)
class Search:
    """Which laws to test, and how hard."""

    examples: int = 4
    seed: int = 0
    law: str | None = None
    subject: str | None = None
    #: Test this one case, in place of drawn ones.
    case: Case | None = None
    #: Narrows the claimed trials further.
    choose: Callable[[list[Trial]], list[Trial]] | None = None


def check(spec: Spec, search: Search | None = None) -> list[Verdict]:
    """Test a spec's stages with random weights. No data are read, and nothing is trained."""
    with spec.locating(), _exactly(spec):
        operator = randomised(fitted(spec, stand_in_pairs(spec)))
        return _judge_all(subjects_of(spec, operator, stand_in_inputs(spec)), search or Search())


def check_model(
    folder: Folder, overrides: Sequence[str] = (), search: Search | None = None
) -> list[Verdict]:
    """Test a trained model, on inputs in its training data's units."""
    model = load(folder, [*overrides, "hardware.precision=float64"])
    with _exactly(model.spec):
        mean, deviation = model.metadata.trust.arrays["moments"]
        inputs = Smooth(model.spec.problem.input, mean, deviation / 2)
        return _judge_all(subjects_of(model.spec, model.operator, inputs), search or Search())


@contextmanager
def _exactly(spec: Spec) -> Iterator[None]:
    """In double precision, and compiled quickly, since each program runs only a few times."""
    flag = "jax_disable_most_optimizations"
    before = jax.config.read(flag)
    jax.config.update(flag, True)
    try:
        with running_on(_in_double(spec)):
            yield
    finally:
        jax.config.update(flag, before)


def _in_double(spec: Spec) -> Hardware:
    return spec.hardware.model_copy(update={"precision": "float64"})


def _judge_all(subjects: list[Subject], search: Search) -> list[Verdict]:
    laws: dict[str, Any] = subjects[0].spec.registry.kinds(Law.role)
    names = [subject.name for subject in subjects]
    for option, chosen, known in (("law", search.law, laws), ("subject", search.subject, names)):
        if chosen is not None and chosen not in known:
            hint = suggest(chosen, known, f"{option}s")
            raise BanachError(f"unknown {option} {chosen!r}", hint=hint)
    trials = [
        (subject.claims.get(kind) or law(), subject)
        for kind, law in laws.items()
        for subject in subjects
        if search.law in (None, kind) and search.subject in (None, subject.name)
    ]
    claimed = [(law, subject) for law, subject in trials if law.is_claimed(subject)]
    if search.choose:
        return [_judge(*trial, search) for trial in search.choose(claimed)]
    verdicts = {(law.kind, s.name): Verdict(law.kind, s.name, "not claimed") for law, s in trials}

    def judge(trial: Trial) -> Verdict:
        with running_on(_in_double(trial[1].spec)):
            return _judge(*trial, search)

    # Most of the time goes on compiling, which threads can share.
    with progress_bar("Checking") as show, ThreadPoolExecutor(_threads(subjects)) as pool:
        try:
            for done, verdict in enumerate(pool.map(judge, claimed), 1):
                verdicts[verdict.law, verdict.subject] = verdict
                show(done / len(claimed), verdict.law)
        finally:
            pool.shutdown(cancel_futures=True)
    return list(verdicts.values())


def _threads(subjects: list[Subject]) -> int:
    (whole,) = (subject for subject in subjects if subject.stages)
    try:
        example = whole.example({"seed": 0, "waves": 1})
        alone = calls_lapack(whole.module, example, whole.site.sampling.output)
    except Exception:  # the laws will say what is wrong with it
        alone = True
    return 1 if alone else min(available_cores(), 4)


def _judge(law: Law, subject: Subject, search: Search) -> Verdict:
    outcomes: dict[str, tuple[Status, str]] = {}

    def fails(case: Case) -> bool:
        if repr(case) not in outcomes:
            outcomes[repr(case)] = _attempt(law, subject, case)
        return outcomes[repr(case)][0] == "failed"

    cases = law.strategies(subject)
    if search.case is None:
        counterexample = _find(strategies.fixed_dictionaries(cases), fails, search)
    elif search.case.keys() == cases.keys():
        counterexample = search.case if fails(search.case) else None
    else:
        raise BanachError(f"expected a case with the keys {', '.join(cases)}", place="--case")
    if counterexample is not None:
        return Verdict(law.kind, subject.name, *outcomes[repr(counterexample)], counterexample)
    return Verdict(law.kind, subject.name, *min(outcomes.values()))  # passed, if any case did


def _find(cases: Any, fails: Callable[[Case], bool], search: Search) -> Case | None:
    settings = hypothesis.settings(
        max_examples=search.examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    )
    try:
        found: Case = hypothesis.find(
            cases, fails, settings=settings, random=random.Random(search.seed)
        )
    except NoSuchExample:
        return None
    return found


def _attempt(law: Law, subject: Subject, case: Case) -> tuple[Status, str]:
    try:
        law.verify(subject, case)
    except RefusalError as refusal:
        return "refused", refusal.message
    except Exception as error:  # a stage that crashes breaks the law too
        return "failed", describe(error)
    return "passed", ""


def describe(error: Exception) -> str:
    if isinstance(error, AssertionError) and str(error):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not _LIBRARIES & set(Path(frame.filename).parts)]
    summary = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__} at {own[-1].filename}:{own[-1].lineno}: {summary}"
