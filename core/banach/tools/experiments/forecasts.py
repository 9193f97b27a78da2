"""A sweep's results, and what they say of costs that were not tried."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, final

import numpy as np

from banach.geometry.grids import Floats
from banach.tools.experiments.rates import (
    LEAST_VALUES,
    Curve,
    Estimate,
    Scaling,
    fit_scaling,
    rises,
    training_bound,
)

#: How far past the largest cost an error is forecast.
_REACH = 4


@final
@dataclass
class SweepPoint:
    """One value of each varied key, and its runs.

    Attributes:
        values: By key.
        errors: The mean relative L² test error, by seed.
        training_errors: The same on training pairs, without any added noise.
        validation_errors: The same on pairs that were held out of training. Choose by these,
            so that the test error stays honest.
        failures: Why a run failed, by seed.
        weights: Non-zero weights, as `diagnose` counts them.
        cost: What the error is fitted against, if that is a positive number.
    """

    values: dict[str, Any]
    errors: dict[int, float] = field(default_factory=dict)
    training_errors: dict[int, float] = field(default_factory=dict)
    validation_errors: dict[int, float] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    weights: int = 0
    cost: float | None = None

    @property
    def error(self) -> float:
        """The mean test error over seeds."""
        return float(np.mean(list(self.errors.values())))

    @property
    def label(self) -> str:
        """The values, as text."""
        return ", ".join(v if isinstance(v, str) else json.dumps(v) for v in self.values.values())


@final
@dataclass(frozen=True)
class Forecast:
    """An extrapolation along the fitted curve.

    Attributes:
        cost: Four times the largest that was tried.
        error: The error there.
        target: The error that was asked for, if any.
        needed: The cost at which the error reaches the target. With a target, None means never.
    """

    cost: float
    error: Estimate
    target: float | None
    needed: Estimate | None


@final
@dataclass(frozen=True)
class Study:
    """The result of a sweep.

    Attributes:
        across: What the cost is: a key, or "weights".
        settings: The values, each with its runs.
        scaling: How the error falls with the cost, if it has a rate.
        forecast: Where that leads.
        no_rate: If there is no rate, a sentence that says why.
    """

    across: str
    settings: list[SweepPoint]
    scaling: Scaling | None = None
    forecast: Forecast | None = None
    no_rate: str | None = None

    def line(self) -> tuple[list[float], Floats]:
        """The costs in rising order, and errors by seed and cost. NaN is a run that failed."""
        done = sorted((s for s in self.settings if s.errors and s.cost), key=lambda s: s.cost or 0)
        seeds = {seed for setting in done for seed in setting.errors}
        errors = [[setting.errors.get(seed, np.nan) for setting in done] for seed in seeds]
        return [setting.cost or 0 for setting in done], np.array(errors)


def fit_study(
    across: str, settings: list[SweepPoint], target: float | None
) -> tuple[Study, Curve | None]:
    """The findings of a sweep, and the curve that its forecast follows."""
    done = [setting for setting in settings if setting.cost and setting.errors]
    if len({setting.cost for setting in done}) < LEAST_VALUES:
        return Study(across, settings, no_rate="A rate needs three or more positive numbers."), None
    runs = [(s.cost, s.errors[seed], s.training_errors[seed]) for s in done for seed in s.errors]
    costs, errors, training_errors = np.array(runs).T
    if rises(costs, errors):
        best = min(done, key=lambda setting: setting.error)
        reason = (
            f"There is no rate: the error does not keep falling as {across} grows. "
            f"It is least, {best.error:.3g}, at {across} = {best.cost:g}."
        )
        return Study(across, settings, no_rate=reason), None

    scaling, curve = fit_scaling(costs, errors)
    # Test data that are easier than the training data would otherwise lie below their bound.
    curve = replace(curve, bound=training_bound(costs, np.minimum(training_errors, errors)))
    far = _REACH * float(costs.max())
    needed = None if target is None else _cost_of(target, done, scaling, curve)
    forecast = Forecast(far, Estimate.of(curve.errors_at(far)), target, needed)
    return Study(across, settings, scaling, forecast), curve


def _cost_of(
    target: float, done: list[SweepPoint], scaling: Scaling, curve: Curve
) -> Estimate | None:
    draws = curve.costs_of(target)
    cheapest = min(setting.cost or 0 for setting in done)
    enough = [setting.cost or 0 for setting in done if setting.error <= target]
    # A run that met the target outweighs a curve that disagrees with it.
    if enough and not cheapest <= draws[0] <= min(enough):
        return Estimate(min(enough), None, min(enough))
    if np.isfinite(draws[0]) and scaling.growth != "no gain":
        return Estimate.of(draws)
    return None
