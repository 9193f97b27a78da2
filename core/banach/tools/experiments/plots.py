"""Errors on logarithmic axes."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from banach.geometry.grids import Floats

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
