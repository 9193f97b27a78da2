"""Errors on logarithmic axes."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from banach.geometry.grids import Floats
from banach.tools.experiments.forecasts import Study
from banach.tools.experiments.rates import Curve

#: Positions, and errors by repetition and position. NaN stands for a run that failed.
Line = tuple[Sequence[float], Floats]

_DASHES = ("-", "--", ":")


def draw_lines(axes: Axes, lines: Mapping[str, Line]) -> None:
    """Means, with bands from the least repetition to the greatest."""
    axes.set(xscale="log", yscale="log", ylabel="relative L² error")
    handles = []
    for index, (positions, values) in enumerate(lines.values()):
        colour, dashes = colormaps["tab10"](index % 10), _DASHES[index // 10 % len(_DASHES)]
        least, mean, most = (reduce(values, 0) for reduce in (np.nanmin, np.nanmean, np.nanmax))
        handles += axes.plot(positions, mean, color=colour, linestyle=dashes, marker="o")
        axes.fill_between(positions, least, most, color=colour, alpha=0.2)
    ticks = np.unique([position for positions, _ in lines.values() for position in positions])
    if len(ticks) <= 10:
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xticks([], minor=True)
    axes.grid(alpha=0.3)
    if any(lines):
        legend = axes.legend(handles, list(lines), loc="upper left", bbox_to_anchor=(1, 1))
        for text in legend.get_texts():
            text.set_parse_math(False)  # names come from the user's files


def study_figure(result: Study, curve: Curve | None) -> Figure:
    """A sweep's errors against its cost, with the forecast along `curve` if there is one."""
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(result.across, parse_math=False)
    costs, errors = result.line()
    if not costs or not all(setting.cost for setting in result.settings if setting.errors):
        _draw_by_label(axes, result)
        return figure
    draw_lines(axes, {"": (costs, errors)})
    forecast, scaling = result.forecast, result.scaling
    if curve is None or forecast is None or scaling is None:
        axes.set_title("No rate")
        return figure
    further = np.geomspace(costs[-2], forecast.cost)
    axes.plot(further, [curve.errors_at(cost)[0] for cost in further], "k--", label="forecast")
    if forecast.target:
        axes.axhline(forecast.target, color="C3", linestyle=":", label="target")
    axes.legend()
    axes.set_title(f"Rate {scaling.rate}\nGrowth of the cost: {scaling.growth}")
    return figure


def _draw_by_label(axes: Axes, result: Study) -> None:
    """For values that are not all positive numbers."""
    for place, setting in enumerate(result.settings):
        axes.semilogy([place] * len(setting.errors), list(setting.errors.values()), "oC0")
    labels = [setting.label for setting in result.settings]
    axes.set_xticks(range(len(labels)), labels, parse_math=False)
    axes.set_ylabel("relative L² error")
