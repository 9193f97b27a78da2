"""Tests every law that applies to a spec or a trained model."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import equinox as eqx
import jax

from banach.errors import BanachError, suggest
from banach.model.model import load
from banach.model.saving import Folder
from banach.progress import progress_bar
from banach.runtime.devices import running_on
from banach.runtime.factorisations import calls_lapack
from banach.runtime.hardware import Hardware
from banach.runtime.threads import cpu_workers
from banach.spec.model import Spec
from banach.tools.check.counterexamples import CheckOptions, LawTest, Verdict, run_test
from banach.tools.check.law import Law
from banach.tools.check.preparation import random_operator, subjects_of
from banach.tools.check.random_functions import RandomFunctions
from banach.tools.check.subjects import Subject
from banach.tools.check.synthetic_data import synthetic_inputs

_MOST_THREADS = 4


def check(spec: Spec, options: CheckOptions | None = None) -> list[Verdict]:
    """Test the laws on a spec's stages, with random weights. None of the spec's data are read.

    Args:
        spec: A spec from `load_spec`.
        options: Which laws to test, and on how many cases. By default, all on four.

    Returns:
        A verdict for each law on each stage, the operator and the source.
    """
    with spec.locating(), _compiling_quickly(), running_on(_double_precision(spec)):
        subjects = subjects_of(spec, random_operator(spec), synthetic_inputs(spec))
        return _check_subjects(subjects, options or CheckOptions())


def check_model(
    folder: Folder, overrides: Sequence[str] = (), options: CheckOptions | None = None
) -> list[Verdict]:
    """Test the laws on a trained model, with inputs in the units of its training data.

    Args:
        folder: Where the model is saved.
        overrides: Changes to its spec, each as `key.path=value`.
        options: Which laws to test, and on how many cases. By default, all on four.

    Returns:
        A verdict for each law on each stage, the operator and the source.
    """
    model = load(folder, [*overrides, "hardware.precision=float64"])
    mean, deviation = model.metadata.trust.arrays["moments"]
    inputs = RandomFunctions(model.spec.problem.input, mean, deviation / 2)
    with _compiling_quickly(), running_on(_double_precision(model.spec)):
        subjects = subjects_of(model.spec, model.operator, inputs)
        return _check_subjects(subjects, options or CheckOptions())


@contextmanager
def _compiling_quickly() -> Iterator[None]:
    """Skip most of the compiler's work, since each program runs only a few times."""
    flag = "jax_disable_most_optimizations"
    before = jax.config.read(flag)
    jax.config.update(flag, True)
    try:
        yield
    finally:
        jax.config.update(flag, before)


def _double_precision(spec: Spec) -> Hardware:
    return spec.hardware.model_copy(update={"precision": "float64"})


def _check_subjects(subjects: list[Subject], options: CheckOptions) -> list[Verdict]:
    tests = _all_tests(subjects, options)
    claimed = [test for test in tests if test.law.is_claimed(test.subject)]
    if options.choose:
        return [run_test(test, options) for test in options.choose(claimed)]
    verdicts = {}
    for law, subject in tests:
        verdicts[law.kind, subject.name] = Verdict(law.kind, subject.name, "not claimed")
    for verdict in _run_in_threads(claimed, options, _thread_count(subjects)):
        verdicts[verdict.law, verdict.subject] = verdict
    return list(verdicts.values())


def _all_tests(subjects: list[Subject], options: CheckOptions) -> list[LawTest]:
    """Each installed law with each subject, unless the options name one law or subject."""
    laws: dict[str, Any] = subjects[0].spec.registry.kinds(Law.role)
    _check_known("law", options.law, laws)
    _check_known("subject", options.subject, [subject.name for subject in subjects])
    tests = []
    for kind, law_class in laws.items():
        for subject in subjects:
            if options.law in (None, kind) and options.subject in (None, subject.name):
                law: Any = subject.claims.get(kind) or law_class()
                tests.append(LawTest(law, subject))
    return tests


def _check_known(what: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        raise BanachError(f"unknown {what} {name!r}", hint=suggest(name, known, f"{what}s"))


def _run_in_threads(tests: list[LawTest], options: CheckOptions, threads: int) -> list[Verdict]:
    """Most of the time goes on compiling, which several threads can do at once."""

    def run(test: LawTest) -> Verdict:
        with running_on(_double_precision(test.subject.spec)):  # JAX's settings are per thread
            return run_test(test, options)

    verdicts = []
    with progress_bar("Checking") as show, ThreadPoolExecutor(threads) as pool:
        try:
            for verdict in pool.map(run, tests):
                verdicts.append(verdict)
                show(len(verdicts) / len(tests), verdict.law)
        finally:
            pool.shutdown(cancel_futures=True)
    return verdicts


def _thread_count(subjects: list[Subject]) -> int:
    """One if the operator calls LAPACK: laws compile their own programs, which could deadlock."""
    operator = next(subject for subject in subjects if subject.is_operator)
    try:
        example = operator.example({"seed": 0, "waves": 1})
        query = operator.site.sampling.output
        traced = eqx.filter_make_jaxpr(operator.module)(example, query)[0]
    except Exception:  # the laws will say what is wrong with it
        return 1
    return 1 if calls_lapack(traced) else min(cpu_workers(), _MOST_THREADS)
