"""A picture of a search: its progress, and which settings mattered."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import optuna
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from banach.tools.tune.trials import Trial

#: With fewer results, any ranking of the settings would be chance.
_LEAST_FOR_IMPORTANCES = 6
_PANELS = 4


def importances_of(study: optuna.Study) -> dict[str, float]:
    """Each setting's share in what sets the best trials apart, by PED-ANOVA, largest first."""
    finished = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
    names = {name for trial in finished for name in trial.params}
    varied = [n for n in names if len({t.params[n] for t in finished if n in t.params}) > 1]
    if len(finished) < _LEAST_FOR_IMPORTANCES or not varied:
        return {}
    # A search has few trials, so a third of them count as good, and not the usual tenth.
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=1 / 3)
    with warnings.catch_warnings(action="ignore"):  # of settings that few trials had
        found = optuna.importance.get_param_importances(study, evaluator=evaluator, params=varied)
    return {name: float(share) for name, share in found.items()}


def tuning_figure(trials: Sequence[Trial], best: int, importances: Mapping[str, float]) -> Figure:
    """The errors over time, the settings' importances, and the error against the main ones."""
    shown = list(importances)[:_PANELS]
    figure = Figure(figsize=(11, 6.5 if shown else 4), layout="constrained")
    rows = figure.add_gridspec(2 if shown else 1)
    left, right = figure.add_subfigure(rows[0]).subplots(1, 2)
    _draw_progress(left, trials, best)
    _draw_importances(right, importances)
    finished = [each for each in trials if each.error is not None]
    right.set_title(f"Which settings mattered, from {len(finished)} trials")
    if shown:
        lower = figure.add_subfigure(rows[1])
        (panels,) = lower.subplots(1, len(shown), sharey=True, squeeze=False)
        panels[0].set(yscale="log", ylabel="validation error")
        for axes, name in zip(panels, shown, strict=True):
            _draw_setting(axes, name, finished, trials[best])
    return figure


def _draw_progress(axes: Axes, trials: Sequence[Trial], best: int) -> None:
    minutes = np.cumsum([each.seconds for each in trials]) / 60
    errors = np.array([np.nan if each.error is None else each.error for each in trials])
    axes.semilogy(minutes, errors, "o", color="C0", label="finished")
    axes.step(minutes, np.fmin.accumulate(errors), where="post", color="C0", alpha=0.4)
    axes.plot(minutes[0], errors[0], "s", color="k", label="given spec")
    axes.plot(minutes[best], errors[best], "*", color="C1", markersize=15, label="chosen")
    stopped = minutes[np.isnan(errors)]
    if len(stopped):
        at_top = axes.get_xaxis_transform()
        axes.plot(stopped, [0.98] * len(stopped), "xC3", transform=at_top, label="pruned or failed")
    axes.set(xlabel="minutes", ylabel="validation error", title="Trials")
    axes.legend()


def _draw_importances(axes: Axes, importances: Mapping[str, float]) -> None:
    if not importances:
        axes.text(0.5, 0.5, "Too few trials finished to tell.", ha="center")
        axes.set_axis_off()
        return
    names = list(importances)[:12]
    axes.barh(range(len(names)), [importances[name] for name in names])
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.invert_yaxis()
    axes.set_xlabel("share of what sets the best trials apart")


def _draw_setting(axes: Axes, name: str, trials: Sequence[Trial], best: Trial) -> None:
    trials = [each for each in trials if name in each.values]
    values = [each.values[name] for each in trials]
    if not all(type(value) in (int, float) for value in values):
        labels = sorted(set(map(str, values)))
        values = [labels.index(str(value)) for value in values]
        axes.set_xticks(range(len(labels)), labels, parse_math=False)
        axes.set_xlim(-0.5, len(labels) - 0.5)
    elif 0 < 10 * min(values) < max(values):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    colours = ["C1" if each is best else "C0" for each in trials]
    axes.scatter(values, np.array([each.error for each in trials]), c=colours)
    axes.set_xlabel(name.replace(" (", "\n("), parse_math=False)
