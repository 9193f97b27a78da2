"""Trains one spec at several values of its settings, and fits how the error falls."""

import json
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, final

import numpy as np
from matplotlib.figure import Figure
from pydantic import TypeAdapter

from banach.components.registry import Registry
from banach.errors import BanachError
from banach.expressions import evaluate_constant
from banach.io.storage import write_atomically
from banach.model.complexity import complexity
from banach.model.manifest import digest
from banach.model.pictures import png
from banach.model.saving import Folder
from banach.model.scoring import errors_on, score
from banach.runtime.devices import running_on
from banach.spec.loading import SpecLike, load_spec
from banach.spec.model import Spec
from banach.tools.experiments.plots import Line, draw_lines
from banach.tools.experiments.rates import (
    LEAST_VALUES,
    Curve,
    Estimate,
    Scaling,
    fit_scaling,
    training_bound,
)
from banach.tools.experiments.runs import recording_failure, trained_in
from banach.training.preparation import split
from banach.training.run import deciding_settings

RESULTS = "study.json"
PLOT = "study.png"

#: How far past the largest cost an error is forecast.
_REACH = 4
_TRAINING_SCORED = 200

_log = logging.getLogger(__name__)


@final
@dataclass
class Setting:
    """One value of each varied key, and its runs."""

    values: dict[str, Any]
    #: The mean relative L² test error, by seed.
    errors: dict[int, float] = field(default_factory=dict)
    #: The same on training pairs, without any added noise.
    training_errors: dict[int, float] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    #: Non-zero weights, as `diagnose` counts them.
    weights: int = 0
    #: What the error is fitted against, if that is a positive number.
    cost: float | None = None

    @property
    def error(self) -> float:
        return float(np.mean(list(self.errors.values())))

    @property
    def label(self) -> str:
        return ", ".join(v if isinstance(v, str) else json.dumps(v) for v in self.values.values())


@final
@dataclass(frozen=True)
class Forecast:
    """An extrapolation along the fitted curve."""

    cost: float
    error: Estimate
    target: float | None
    #: The cost at which the error reaches the target. With a target, None means never.
    needed: Estimate | None


@final
@dataclass(frozen=True)
class Study:
    #: What the cost is: a key, or "weights".
    across: str
    settings: list[Setting]
    #: These need three or more costs.
    scaling: Scaling | None
    forecast: Forecast | None

    def line(self) -> Line:
        done = sorted((s for s in self.settings if s.errors and s.cost), key=lambda s: s.cost or 0)
        seeds = {seed for setting in done for seed in setting.errors}
        errors = [[setting.errors.get(seed, np.nan) for setting in done] for seed in seeds]
        return [setting.cost or 0 for setting in done], np.array(errors)


def study(
    spec: SpecLike,
    vary: Mapping[str, Sequence[Any]],
    out: Folder,
    overrides: Iterable[str] = (),
    *,
    seeds: int = 3,
    target: float | None = None,
    by_parameters: bool = False,
    registry: Registry | None = None,
) -> Study:
    """Train `spec` with each seed at each value, and write the results and a plot.

    Several keys move together, and the first is the cost unless it is counted `by_parameters`.
    Runs that `out` already holds are continued or reused. One that fails is recorded as such.
    """
    folder, overrides, settings = Path(out), list(overrides), _settings(vary)
    specs = [
        load_spec(spec, [*overrides, *_as_overrides(each)], registry=registry) for each in settings
    ]
    for setting in settings:
        setting.cost = _as_cost(next(iter(setting.values.values())))
    if (
        target is not None
        and not by_parameters
        and len({s.cost for s in settings} - {None}) < LEAST_VALUES
    ):
        raise BanachError(
            f"a target needs {LEAST_VALUES} or more positive numbers to extrapolate from",
            hint="vary a size, as in --vary training.samples=100,200,400,800",
        )
    # Seed by seed, so that an unfinished study already spans the values.
    for repeat in range(seeds):
        for setting, each in zip(settings, specs, strict=True):
            _run(setting, each.with_training(seed=each.training.seed + repeat), folder)
    for setting in settings if by_parameters else ():
        setting.cost = setting.weights or None
    result, curve = _fitted("weights" if by_parameters else next(iter(vary)), settings, target)
    write_atomically(folder / RESULTS, TypeAdapter(Study).dump_json(result, indent=2))
    write_atomically(folder / PLOT, png(_figure(result, curve)))
    return result


def _settings(vary: Mapping[str, Sequence[Any]]) -> list[Setting]:
    counts = {len(values) for values in vary.values()}
    if len(counts) != 1 or 0 in counts:
        raise BanachError(
            f"expected the same number of values for each key, found {sorted(counts)}",
            hint="keys move together, as in --vary a=1,2 --vary b=8,16",
        )
    rows = zip(*vary.values(), strict=True)
    settings = [Setting(dict(zip(vary, row, strict=True))) for row in rows]
    if len({setting.label for setting in settings}) < len(settings):
        raise BanachError("expected different values, found one twice", hint="--seeds repeats runs")
    return settings


def _as_overrides(setting: Setting) -> list[str]:
    return [f"{key}={json.dumps(value, default=str)}" for key, value in setting.values.items()]


def _as_cost(value: Any) -> float | None:
    with suppress(BanachError):
        value = evaluate_constant(value) if isinstance(value, str) else value
    return float(value) if type(value) in (int, float) and value > 0 else None


def _run(setting: Setting, spec: Spec, folder: Path) -> None:
    seed, text = spec.training.seed, " ".join(_as_overrides(setting))
    _log.info("%s, seed %d", text, seed)
    # Named after the whole spec, runs with other overrides share a folder and never clash.
    mark = digest(
        json.dumps(deciding_settings(spec.with_training(seed=0)), sort_keys=True).encode()
    )
    name = f"{re.sub(r'[^A-Za-z0-9.]+', '-', text)[:60].strip('-.')}-{mark[:8]}"
    with recording_failure(setting.failures, seed):
        model = trained_in(folder / name / f"seed-{seed}", spec)
        error = score(model).relative_l2
        with running_on(spec.hardware):
            setting.weights = complexity(spec, model.operator).size
            pairs = split(spec, spec.data.training_pairs(spec.problem)).training[:_TRAINING_SCORED]
            setting.training_errors[seed] = float(errors_on(model.operator, pairs).mean())
        setting.errors[seed] = error


def _fitted(
    across: str, settings: list[Setting], target: float | None
) -> tuple[Study, Curve | None]:
    runs = [
        (s.cost, s.errors[n], s.training_errors[n]) for s in settings if s.cost for n in s.errors
    ]
    if len({run[0] for run in runs}) < LEAST_VALUES:
        return Study(across, settings, None, None), None
    costs, errors, training_errors = np.array(runs).T
    scaling, curve = fit_scaling(costs, errors)
    # Test data that are easier than the training data would otherwise lie below their bound.
    curve = replace(curve, bound=training_bound(costs, np.minimum(training_errors, errors)))
    far, needed = _REACH * float(costs.max()), None
    if target is not None:
        draws = curve.costs_of(target)
        if (
            met := [s.cost for s in settings if s.cost and s.errors and s.error <= target]
        ) and not (costs.min() <= draws[0] <= min(met)):
            needed = Estimate(min(met), None, min(met))
        elif np.isfinite(draws[0]) and scaling.growth != "no gain":
            needed = Estimate.of(draws)
    forecast = Forecast(far, Estimate.of(curve.errors_at(far)), target, needed)
    return Study(across, settings, scaling, forecast), curve


def _figure(result: Study, curve: Curve | None) -> Figure:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(result.across, parse_math=False)
    if (
        not all(setting.cost for setting in result.settings if setting.errors)
        or not result.line()[0]
    ):
        for place, setting in enumerate(result.settings):
            axes.semilogy([place] * len(setting.errors), list(setting.errors.values()), "oC0")
        labels = [setting.label for setting in result.settings]
        axes.set_xticks(range(len(labels)), labels, parse_math=False)
        axes.set_ylabel("relative L² error")
        return figure
    draw_lines(axes, {"": result.line()})
    if curve and result.scaling and (forecast := result.forecast):
        costs = np.geomspace(result.line()[0][-2], forecast.cost)
        axes.plot(costs, [curve.errors_at(cost)[0] for cost in costs], "k--", label="forecast")
        if forecast.target:
            axes.axhline(forecast.target, color="C3", linestyle=":", label="target")
        axes.legend()
        axes.set_title(f"Rate {result.scaling.rate}\nGrowth of the cost: {result.scaling.growth}")
    return figure
