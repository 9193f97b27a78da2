"""Plots, drawn without a screen."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from banach.data.storage import write_atomically
from banach.numerics.meshes import Floats

#: Positions, and values by repetition and position.
Line = tuple[Sequence[float], Floats]

_DASHES = ("-", "--", ":")


def plot_lines(lines: Mapping[str, Line], path: Path, across: str, up: str) -> None:
    """Means on logarithmic axes, with bands from the least repetition to the greatest."""
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel=across, ylabel=up)
    handles = []
    for index, (positions, values) in enumerate(lines.values()):
        colour, dashes = colormaps["tab10"](index % 10), _DASHES[index // 10 % len(_DASHES)]
        handles += axes.plot(positions, values.mean(0), color=colour, linestyle=dashes, marker="o")
        axes.fill_between(positions, values.min(0), values.max(0), color=colour, alpha=0.2)
    ticks = np.unique([position for positions, _ in lines.values() for position in positions])
    if len(ticks) <= 10:
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xticks([], minor=True)
    axes.grid(alpha=0.3)
    for text in figure.legend(handles, list(lines), loc="outside right upper").get_texts():
        text.set_parse_math(False)  # names come from the user's files
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    write_atomically(path, content.getvalue())
