"""Searches for better settings within a time budget, and writes the best as a spec."""

import json
import logging
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, final

import optuna
from pydantic import TypeAdapter

from banach.components.ranges import Between, OneOf, Range
from banach.components.registry import Registry, installed
from banach.errors import BanachError
from banach.io.storage import write_atomically
from banach.model.locking import locked
from banach.model.manifest import digest
from banach.model.pictures import png
from banach.model.reading import reading_once
from banach.model.saving import Folder
from banach.spec.files import check_not_read
from banach.spec.loading import SpecLike, checked, document_of
from banach.spec.overrides import overridden
from banach.tools.experiments.runs import recording_failure
from banach.tools.tune.judging import Judge
from banach.tools.tune.methods import methods_named, trains_no_network
from banach.tools.tune.plots import importances_of, tuning_figure
from banach.tools.tune.space import Space
from banach.tools.tune.trials import Trial, Trials
from banach.tools.tune.writing import check_replaceable, write_spec
from banach.training.identity import deciding_settings

RESULTS = "tuning.json"
PLOT = "tuning.png"

#: The shares of the budget that one trial may train for, and that the last round has.
_TRIAL_SHARE = 1 / 25
_LAST_ROUND_SHARE = 0.25
#: A trial must beat the given spec by this factor, or its lead may be noise.
_LEAD = 0.95
_CHALLENGERS = 2
_MOST_TRIALS = 300
#: After so many failures or repeats in a row, there is nothing left to find.
_MOST_IDLE = 20

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True)
class Tuning:
    """The outcome of a search.

    Attributes:
        out: The spec that was written.
        plot: A picture of the trials, and of which settings mattered.
        measure: What the errors are, in words.
        trials: All of them. The first is the spec that was given.
        best: The number of the trial that was written.
        last_round: The errors of the best few on other held-out pairs, by their numbers. It is
            empty if none had a lead, or no time was left. None stands for a failure.
        importances: Each setting's share in what set the best trials apart.
    """

    out: Path
    plot: Path
    measure: str
    trials: list[Trial]
    best: int
    last_round: dict[int, float | None]
    importances: dict[str, float]


def tune(
    spec: SpecLike,
    out: Folder,
    *,
    minutes: float = 10,
    vary: Mapping[str, Range | Sequence[Any]] | None = None,
    methods: Sequence[str] = (),
    overrides: Iterable[str] = (),
    overwrite: bool = False,
    registry: Registry | None = None,
) -> Tuning:
    """Search for settings with a lower validation error. The test set is never scored.

    The trials are kept in a folder beside `out`, so the same call continues the search.

    Args:
        spec: A YAML or JSON file, a bundled spec's name or a mapping.
        out: The YAML file to write.
        minutes: The time for the whole search, with compilation and any earlier part of it.
        vary: Ranges by key, which replace or add to the declared ones. Each is a
            `banach.components.Between`, or a list of values.
        methods: Other methods to search among: specs, names that `init` uses, or `all` of those.
        overrides: Each is `key.path=value`. These keys are not searched.
        overwrite: Replace a file `out` that this search did not write.
        registry: Where the components come from. By default, the installed plugins.
    """
    out, overrides, registry = Path(out), list(overrides), registry or installed()
    if not 0 < minutes < math.inf:
        raise BanachError(f"expected a time above 0, found {minutes:g}", place="--minutes")
    document = document_of(spec)
    for override in overrides:
        document = overridden(document, override)
    given = checked(document, (), registry)
    folder = out.with_suffix(".tuning")
    check_not_read([out], given, given.file)
    check_replaceable(out, folder, overwrite=overwrite)

    with reading_once(), _optuna_quiet():
        judge = Judge.of(given)
        asked = {key.removesuffix(".kind"): _as_range(each) for key, each in (vary or {}).items()}
        fixed = frozenset(each.partition("=")[0].strip() for each in overrides)
        space = Space(document, registry, judge.sampling, {"given": {}}, asked, fixed)
        space = space.with_methods(methods_named(methods, space))
        space.check()
        judge = replace(judge, is_quick=trains_no_network(space))
        identity = [
            deciding_settings(given),
            judge.fingerprint,
            space.methods,
            asked,
            sorted(fixed),
        ]
        name = digest(json.dumps(identity, sort_keys=True, default=repr).encode())
        with locked(folder):
            trials = Trials(folder, name, space, judge, _TRIAL_SHARE * minutes)
            _search(trials, space, 60 * minutes)
            last_round = _last_round(trials, space, judge, 60 * minutes)
            done = trials.done
            best = _best(done, last_round)
            importances = importances_of(trials.study)
            result = Tuning(out, folder / PLOT, judge.measure, done, best, last_round, importances)
            write_spec(out, folder, space, done[best].changes, _summary(result))
            write_atomically(folder / RESULTS, TypeAdapter(Tuning).dump_json(result, indent=2))
            write_atomically(result.plot, png(tuning_figure(done, best, importances)))
    return result


def _search(trials: Trials, space: Space, seconds: float) -> None:
    """The given spec, its defaults and each other method, and then what Optuna suggests."""
    own, *others = space.methods.items()
    starts = [own, (own[0], space.defaults()), *others]
    while True:
        done = trials.done
        spent = sum(each.seconds for each in done)
        ran = [each.seconds for each in done if not each.is_repeat and not each.failure]
        usual = statistics.median(ran) if ran else 0
        if len(done) < len(starts) and (len(done) < 2 or spent + usual < seconds):
            trials.run_given(*starts[len(done)])
            continue
        reserve = max(_LAST_ROUND_SHARE * seconds, 2 * usual)
        is_idle = len(done) > _MOST_IDLE and all(
            each.is_repeat or each.failure for each in done[-_MOST_IDLE:]
        )
        if is_idle or len(done) >= _MOST_TRIALS or spent + usual + reserve > seconds:
            return
        trials.run_next()


def _challengers(done: list[Trial]) -> list[Trial]:
    """The best few trials that have a clear lead over the given spec."""
    to_beat = math.inf if done[0].error is None else _LEAD * done[0].error
    ahead = [each for each in done if each.error is not None and each.error < to_beat]
    ahead = [each for each in ahead if not each.is_repeat]
    return sorted(ahead, key=lambda each: each.error or 0)[:_CHALLENGERS]


def _last_round(
    trials: Trials, space: Space, judge: Judge, seconds: float
) -> dict[int, float | None]:
    """Train the best few again, for longer, and judge them on other pairs.

    The best of many trials is partly the luckiest, and a short trial favours a small model.
    """
    done = trials.done
    left = seconds - sum(each.seconds for each in done)
    finalists = [done[0], *_challengers(done)]
    while sum(each.seconds for each in finalists) > left and len(finalists) > 1:
        finalists.pop()
    if len(finalists) < 2:
        return {}
    spare = (left - sum(each.seconds for each in finalists)) / len(finalists)

    def errors() -> list[tuple[int, float | None]]:
        found: dict[int, float | None] = dict.fromkeys(each.number for each in finalists)
        for each in finalists:
            _log.info("Training trial %d again", each.number)
            with recording_failure({}, each.number):
                spec = space.spec(each.changes)
                found[each.number] = judge.error(spec, trials.minutes + spare / 60, draw=1)
        return list(found.items())

    return dict(trials.remembered(f"last round of {[each.number for each in finalists]}", errors))


def _best(done: list[Trial], last_round: dict[int, float | None]) -> int:
    if all(each.error is None for each in done):
        message = f"no trial could be trained, and the spec itself failed: {done[0].failure}"
        raise BanachError(message, hint="`banach train` shows more")
    finished = {number: error for number, error in last_round.items() if error is not None}
    if finished:
        return min(finished, key=lambda number: finished[number] * (1 if number else _LEAD))
    return next((each.number for each in _challengers(done)), 0)


def _summary(result: Tuning) -> str:
    count = sum(not each.is_repeat for each in result.trials)
    if result.best == 0:
        return f"None of {count} trials was clearly better than the spec that was given."
    errors = result.last_round or {each.number: each.error for each in result.trials}
    before, after = ("none" if errors[n] is None else f"{errors[n]:.3g}" for n in (0, result.best))
    return f"The best of {count} trials. The {result.measure} went from {before} to {after}."


def _as_range(offered: Range | Sequence[Any]) -> Range:
    if not isinstance(offered, Between | OneOf):
        offered = OneOf(tuple(offered))
    is_empty = not offered.values if isinstance(offered, OneOf) else offered.low > offered.high
    if is_empty:
        raise BanachError(f"expected a range with values in it, found {offered}", place="--vary")
    return offered


@contextmanager
def _optuna_quiet() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
