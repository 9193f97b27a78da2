"""Searches for a case on which one subject breaks one law."""

import random
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, final

import hypothesis
from hypothesis import strategies
from hypothesis.errors import NoSuchExample

from banach.components.claims import Case
from banach.errors import BanachError, RefusalError
from banach.tools.check.law import Law
from banach.tools.check.subjects import Subject

Status = Literal["passed", "failed", "refused", "not claimed"]

#: An error is reported at the last line outside these packages.
_LIBRARIES = {"jax", "equinox", "numpy"}


class LawTest(NamedTuple):
    """A law, and a subject to test it on."""

    law: Law
    subject: Subject


@final
@dataclass(frozen=True)
class Verdict:
    """The result of testing one law on one subject.

    Attributes:
        law: The law's kind.
        subject: The subject's name.
        status: It is `refused` if the subject declined every example with a message.
        reason: How the law was broken, or why the subject refused.
        case: The simplest failing case that was found.
    """

    law: str
    subject: str
    status: Status
    reason: str = ""
    case: Case | None = None


@final
@dataclass(frozen=True)
class CheckOptions:
    """Which laws to test, and on which cases.

    Attributes:
        examples: How many cases to draw for each law.
        seed: Decides the cases.
        law: Test only the law of this kind.
        subject: Test only the subject of this name.
        case: Test this one case, in place of drawn ones.
        choose: Given all the tests that apply, returns those to run. Only they get a verdict.
    """

    examples: int = 4
    seed: int = 0
    law: str | None = None
    subject: str | None = None
    case: Case | None = None
    choose: Callable[[list[LawTest]], list[LawTest]] | None = None


def run_test(test: LawTest, options: CheckOptions) -> Verdict:
    """Try a law on several cases, and shrink one that fails."""
    law, subject = test
    verdicts: dict[str, Verdict] = {}  # Hypothesis repeats cases while it shrinks them

    def fails(case: Case) -> bool:
        if repr(case) not in verdicts:
            verdicts[repr(case)] = _try_case(test, case)
        return verdicts[repr(case)].status == "failed"

    entries = law.strategies(subject)
    if options.case is not None:
        if options.case.keys() != entries.keys():
            raise BanachError(f"expected a case with the keys {', '.join(entries)}", place="--case")
        return _try_case(test, options.case)
    counterexample = _find(strategies.fixed_dictionaries(entries), fails, options)
    if counterexample is not None:
        return verdicts[repr(counterexample)]
    for verdict in verdicts.values():
        if verdict.status == "passed":
            return verdict
    return next(iter(verdicts.values()))  # every case was refused


def _find(
    cases: strategies.SearchStrategy[Case], fails: Callable[[Case], bool], options: CheckOptions
) -> Case | None:
    settings = hypothesis.settings(
        max_examples=options.examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    )
    try:
        return hypothesis.find(cases, fails, settings=settings, random=random.Random(options.seed))
    except NoSuchExample:
        return None


def _try_case(test: LawTest, case: Case) -> Verdict:
    law, subject = test
    try:
        law.verify(subject, case)
    except RefusalError as refusal:
        return Verdict(law.kind, subject.name, "refused", refusal.message)
    except Exception as error:  # a stage that crashes breaks the law too
        return Verdict(law.kind, subject.name, "failed", describe_error(error), case)
    return Verdict(law.kind, subject.name, "passed")


def describe_error(error: Exception) -> str:
    """A failed assertion's message, or one line that says what else went wrong and where."""
    if isinstance(error, AssertionError) and str(error):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if _LIBRARIES.isdisjoint(Path(frame.filename).parts)]
    first_line = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__} at {own[-1].filename}:{own[-1].lineno}: {first_line}"
