"""Runs trials, and keeps them in Optuna's journal so that a search can be resumed."""

import json
import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, final

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from banach.components.ranges import OneOf, Range
from banach.tools.experiments.runs import recording_failure
from banach.tools.tune.judging import Judge
from banach.tools.tune.space import Changes, Setting, Space

_JOURNAL = "journal.jsonl"
#: After so many results, Optuna's model takes over from random draws.
_FIRST_TRIALS = 4
#: A trial stops early if so many percent of the finished ones were doing better at that point.
_PRUNED_BEYOND = 70.0

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True)
class Trial:
    """One spec that was tried.

    Attributes:
        number: Its place in the search, from 0, which is the spec that was given.
        changes: What it set in that spec, by key.
        values: Each searched setting's value, by name.
        outcome: A trial is `pruned` if it was stopped early for doing poorly.
        error: Its validation error, if it finished.
        seconds: Its whole time, with compilation.
        failure: Why it failed.
        is_repeat: Whether an earlier trial had the same changes, and lent it its outcome.
    """

    number: int
    changes: Changes
    values: dict[str, Any]
    outcome: Literal["finished", "pruned", "failed"]
    error: float | None
    seconds: float
    failure: str = ""
    is_repeat: bool = False


@final
class Trials:
    """The trials of one search.

    Args:
        folder: Where the journal is. The caller holds its lock.
        name: What tells this search apart from others in the journal.
        space: The specs to try.
        judge: Trains and scores them.
        minutes: The longest that a trial trains. A resumed search keeps its first value.

    Attributes:
        study: Optuna's record, whose values are the logarithms of the errors.
    """

    def __init__(self, folder: Path, name: str, space: Space, judge: Judge, minutes: float) -> None:
        self._space, self._judge = space, judge
        journal = str(folder / _JOURNAL)
        self.study = optuna.create_study(
            storage=JournalStorage(JournalFileBackend(journal, _NoLock(journal))),
            study_name=name,
            load_if_exists=True,
            pruner=optuna.pruners.PercentilePruner(_PRUNED_BEYOND, n_startup_trials=3),
        )
        # With the same seed, a resumed search would draw its first trials again.
        self.study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=_FIRST_TRIALS, seed=len(self.study.trials)
        )
        self.minutes: float = self.remembered("minutes", lambda: minutes)
        for interrupted in self.study.get_trials(states=[TrialState.RUNNING]):
            self.study.tell(interrupted.number, state=TrialState.FAIL)

    @property
    def done(self) -> list[Trial]:
        """Those that ran to an outcome, in order."""
        records = (each.user_attrs.get("trial") for each in self.study.get_trials(deepcopy=False))
        return [Trial(**json.loads(record)) for record in records if record]

    def remembered(self, name: str, compute: Callable[[], Any]) -> Any:
        """What `compute` gave when this search first asked for `name`."""
        if name not in self.study.user_attrs:
            self.study.set_user_attr(name, compute())
        return self.study.user_attrs[name]

    def run_given(self, method: str, start: Changes) -> Trial:
        """Try a spec as it is, as far as it lies within the user's ranges."""
        chosen: dict[str, Setting] = {}

        def choose(setting: Setting) -> Any:
            value = setting.present
            if setting.key in self._space.asked and value not in setting.range:
                value = setting.range.nearest(value)
            chosen[setting.name] = setting._replace(present=value)
            return value

        choose(self._method(method))
        changes = self._space.drawn(choose, start)
        values = {name: each.present for name, each in chosen.items()}
        # Optuna cannot hold a value outside its range, and would blame the other settings for it.
        is_within = all(each.present in each.range for each in chosen.values())
        told = chosen if is_within else {}
        self.study.enqueue_trial({name: _encoded(s.range, s.present) for name, s in told.items()})
        trial = self.study.ask({name: _distribution(each.range) for name, each in told.items()})
        return self._run(trial, lambda: changes, values, may_prune=False)

    def run_next(self) -> Trial:
        """Try the settings that Optuna suggests."""
        trial = self.study.ask()
        values: dict[str, Any] = {}

        def choose(setting: Setting) -> Any:
            values[setting.name] = _suggested(trial, setting)
            return values[setting.name]

        def changes() -> Changes:
            return self._space.drawn(choose, self._space.methods[choose(self._method())])

        return self._run(trial, changes, values, may_prune=True)

    def _method(self, present: str | None = None) -> Setting:
        return Setting("method", None, OneOf(tuple(self._space.methods)), present)

    def _run(
        self,
        trial: optuna.Trial,
        draw: Callable[[], Changes],
        values: dict[str, Any],
        *,
        may_prune: bool,
    ) -> Trial:
        def watch(percent: int, error: float) -> None:
            trial.report(_logarithm(error), percent)
            if may_prune and trial.should_prune():
                raise optuna.TrialPruned

        started, done = time.monotonic(), self.done
        failures: dict[int, str] = {}
        changes: Changes = {}
        error = earlier = None
        with recording_failure(failures, 0):
            changes = draw()
            earlier = next((each for each in done if each.changes == changes), None)
            try:
                spec = self._space.spec(changes)
                error = (
                    earlier.error if earlier else self._judge.error(spec, self.minutes, watch=watch)
                )
            except optuna.TrialPruned:
                error = None
        failure = earlier.failure if earlier else failures.get(0, "")
        result = Trial(
            number=len(done),
            changes=changes,
            values=values,
            outcome="failed" if failure else "pruned" if error is None else "finished",
            error=error,
            seconds=time.monotonic() - started,
            failure=failure,
            is_repeat=earlier is not None,
        )
        # As text, since the journal would not keep the order of the changes.
        trial.set_user_attr("trial", json.dumps(vars(result), default=str))
        if error is None:  # Optuna keeps away from pruned trials, but learns nothing from failures
            self.study.tell(trial, state=TrialState.PRUNED)
        else:
            self.study.tell(trial, _logarithm(error))
        if not result.is_repeat:
            outcome = f"{error:.3g}" if error is not None else f"{result.outcome} {failure}".strip()
            _log.info("Trial %d: %s", result.number, outcome)
        return result


@final
class _NoLock(JournalFileOpenLock):
    """Optuna's own lock is a file, which a killed search would leave behind."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        return None


def _logarithm(error: float) -> float:
    return math.log(max(error, 1e-300))


def _distribution(offered: Range) -> BaseDistribution:
    if isinstance(offered, OneOf):
        return CategoricalDistribution([_encoded(offered, value) for value in offered.values])
    if offered.is_whole:
        return IntDistribution(int(offered.low), int(offered.high), log=offered.low > 0)
    return FloatDistribution(offered.low, offered.high, log=offered.low > 0)


def _encoded(offered: Range, value: Any) -> Any:
    """Optuna's choices must be plain values, and a setting may be a list or a mapping."""
    if isinstance(offered, OneOf):
        return json.dumps(offered.values[offered.values.index(value)], default=str)
    return value


def _suggested(trial: optuna.Trial, setting: Setting) -> Any:
    name, offered, distribution = setting.name, setting.range, _distribution(setting.range)
    if isinstance(distribution, CategoricalDistribution):
        return json.loads(str(trial.suggest_categorical(name, distribution.choices)))
    assert isinstance(distribution, IntDistribution | FloatDistribution)
    suggest: Any = (
        trial.suggest_int if isinstance(distribution, IntDistribution) else trial.suggest_float
    )
    return offered.nearest(suggest(name, distribution.low, distribution.high, log=distribution.log))
