"""Fits how an error falls with a cost, and says how far that can be trusted."""

from dataclasses import dataclass
from typing import Literal, Self, final

import numpy as np
from scipy import optimize, stats

from banach.geometry.grids import Floats

Growth = Literal["algebraic", "faster than algebraic", "no gain", "undetermined"]

LEAST_VALUES = 3

_CONFIDENCE = 0.95
_DRAWS = 20_000
#: However sure, a bend is passed over unless it takes this much from the rate.
_BEND = 0.3
#: A pure power law is extended from this many of the largest costs, since rates drift.
_TAIL = 3
_STALLED = 0.1
#: An error that is this many times an earlier one has risen, unless the seeds scatter as much.
_RISE = 1.2


@final
@dataclass(frozen=True)
class Estimate:
    """A value, with the ends of its 95% interval. None stands for no bound."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, draws: Floats) -> Self:
        """The first draw is the best fit."""
        ends = np.quantile(draws, [(1 - _CONFIDENCE) / 2, (1 + _CONFIDENCE) / 2], method="nearest")
        low, high = (float(end) if np.isfinite(end) else None for end in ends)
        return cls(float(draws[0]), low, high)

    def __str__(self) -> str:
        low, high = ("no bound" if end is None else f"{end:.3g}" for end in (self.low, self.high))
        return f"{self.value:.3g} (95% interval: {low} to {high})"


@final
@dataclass(frozen=True)
class Curve:
    """error² = (exp(level) × cost^−rate)² + floor². Each array is the fit, then random draws."""

    level: Floats
    rate: Floats
    floor: Floats
    #: The training error's curve, which the test error cannot pass.
    bound: "Curve | None" = None

    def errors_at(self, cost: float) -> Floats:
        """The error at `cost`, for the fit and each draw."""
        with np.errstate(over="ignore"):
            errors = np.hypot(np.exp(self.level - self.rate * np.log(cost)), self.floor)
        return _lifted(errors, self.bound.errors_at(cost)[0] if self.bound else 0)

    def costs_of(self, error: float) -> Floats:
        """The cost of `error`, for the fit and each draw. It is infinite if that is never met."""
        with np.errstate(all="ignore"):
            costs = np.exp((self.level - np.log(error**2 - self.floor**2) / 2) / self.rate)
        costs = np.where((self.floor < error) & (self.rate > 0), costs, np.inf)
        return _lifted(costs, self.bound.costs_of(error)[0] if self.bound else 0)


@final
@dataclass(frozen=True)
class Scaling:
    """How an error falls with a cost.

    Attributes:
        rate: Of the power law through all the runs: error ∝ cost^−rate.
        growth: How the cost grows with 1 / error.
        floor: Where the error levels off, if it bends that way.
    """

    rate: Estimate
    growth: Growth
    floor: Estimate | None


def rises(costs: Floats, errors: Floats) -> bool:
    """Whether the error goes up somewhere along the sweep, so that no rate describes it.

    Args:
        costs: Each run's cost. Runs with one cost differ in their seed.
        errors: Each run's error.
    """
    x, y = np.log(costs), _log(errors)
    values, means = _means_by_value(x, y)
    rise = np.max(means - np.minimum.accumulate(means))
    standard_error = 0.0
    if len(y) > len(values):
        scatter = y - means[np.searchsorted(values, x)]
        variance = np.sum(scatter**2) / (len(y) - len(values))
        standard_error = np.sqrt(2 * variance * len(values) / len(y))
    if rise > max(np.log(_RISE), 3 * standard_error):
        return True
    # A smaller rise also counts where the sweep shows neither a fall nor a level line.
    rate = Estimate.of(_power_law(values, means).rate)
    is_unsure = (rate.low or 0) <= 0 and np.ptp(means) > np.log(1.5)
    return bool(is_unsure and rise > max(np.log(_RISE) / 2, 2 * standard_error))


def fit_scaling(costs: Floats, errors: Floats) -> tuple[Scaling, Curve]:
    """From each run's cost and error. Gives the findings, and the curve to extrapolate along."""
    x, y = np.log(costs), _log(errors)
    # Seeds share their data, so only the values are independent evidence of a rate.
    values, means = _means_by_value(x, y)
    power = _power_law(values, means)
    rate = Estimate.of(power.rate)
    if len(values) > LEAST_VALUES and rate.value > 0 and _levels_off(x, y):
        curve = _with_floor(values, means, power)
        return Scaling(rate, "faster than algebraic", Estimate.of(curve.floor)), curve
    growth: Growth = "algebraic" if len(values) > LEAST_VALUES else "undetermined"
    if (rate.low or 0) <= 0:
        is_flat = (rate.high or np.inf) * np.ptp(values) < np.log(1.5)
        growth = "no gain" if is_flat else "undetermined"
    tail_slope, tail_level = np.polyfit(values[-_TAIL:], means[-_TAIL:], 1)
    if growth == "algebraic" and tail_slope < 0:
        # The whole fit's scatter, about the tail's line.
        level = tail_level + (power.level - power.level[0])
        rates = -tail_slope + (power.rate - power.rate[0])
        power = Curve(level, rates, power.floor)
    return Scaling(rate, growth, None), power


def training_bound(costs: Floats, errors: Floats) -> Curve:
    """The training error along its last stretch. One that has stopped falling is a floor."""
    values, means = _means_by_value(np.log(costs), _log(errors))
    x, y = values[-2:], means[-2:]
    rate = (y[0] - y[1]) / (x[1] - x[0])
    if rate < _STALLED:
        return Curve(np.array([-np.inf]), np.ones(1), np.exp(y[1:]))
    return Curve(np.array([y[1] + rate * x[1]]), np.array([rate]), np.zeros(1))


def _means_by_value(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    values = np.unique(x)
    return values, np.array([y[x == value].mean() for value in values])


def _lifted(draws: Floats, least: float) -> Floats:
    """With their best fit no less than `least`, and their spread about it kept."""
    if draws[0] >= least:
        return draws
    return draws * (least / draws[0]) if draws[0] else np.full_like(draws, least)


def _log(errors: Floats) -> Floats:
    return np.log(np.maximum(errors, np.finfo(float).eps))


def _power_law(x: Floats, y: Floats) -> Curve:
    design = np.column_stack([np.ones_like(x), -x])
    best = np.linalg.lstsq(design, y)[0]
    level, rate = _draws(best, design, y - design @ best)
    return Curve(level, rate, np.zeros_like(rate))


def _levels_off(x: Floats, y: Floats) -> bool:
    """Whether the rate falls along the sweep, by more than chance and by enough to matter."""
    centred = (x - x.mean()) / np.ptp(x)
    design = np.vander(centred, 3)
    best = np.linalg.lstsq(design, y)[0]
    first, last = -(best[1] + 2 * best[0] * centred[[x.argmin(), x.argmax()]])
    is_sure = np.quantile(_draws(best, design, y - design @ best)[0], 1 - _CONFIDENCE) > 0
    return bool(last < (1 - _BEND) * first and (is_sure or last < 0.25 * first))


def _with_floor(x: Floats, y: Floats, start: Curve) -> Curve:
    unit = np.exp(y.min())

    def misfit(guess: Floats) -> Floats:
        level, rate, floor = guess
        return np.asarray(np.log(np.hypot(np.exp(level - rate * x), floor * unit)) - y)

    fit = optimize.least_squares(misfit, [start.level[0], start.rate[0], 0.7])
    level, rate, floor = _draws(np.append(fit.x[:2], abs(fit.x[2])), np.asarray(fit.jac), fit.fun)
    return Curve(level, rate, np.maximum(floor, 0) * unit)


def _draws(best: Floats, jacobian: Floats, residuals: Floats) -> Floats:
    """By parameter: its best value, then draws from a least-squares fit's t distribution."""
    freedom = len(residuals) - len(best)
    spread = np.linalg.pinv(jacobian) * np.sqrt(np.sum(residuals**2) / freedom)
    unit = stats.multivariate_t(shape=np.eye(len(residuals)), df=freedom, seed=0).rvs(_DRAWS)
    return np.column_stack([best, best[:, None] + spread @ unit.T])
