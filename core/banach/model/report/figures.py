"""The report's pictures, as PNG data. Names from the user's files are never read as markup."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from banach.data.functions import Functions
from banach.geometry.grids import Floats, Grid
from banach.model.pictures import png

_MOST_CHANNELS = 3


def curves(lines: Mapping[str, tuple[Any, Any]], across: str, up: str) -> str:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    for name, (positions, values) in lines.items():
        axes.plot(positions, values, marker="o" if len(positions) < 20 else None, label=name)
    if all(np.min(values) > 0 for _, values in lines.values()):
        axes.set_yscale("log")
    axes.grid(alpha=0.3)
    for text in axes.legend().get_texts():
        text.set_parse_math(False)
    return encoded(figure)


def case(
    given: Functions, truth: Functions, predicted: Floats, names: Sequence[Sequence[str]]
) -> str:
    """One sample: a row for each channel, of input, truth, prediction and error."""
    rows = min(max(map(len, names)), _MOST_CHANNELS)
    figure = Figure(figsize=(12, 2.5 * rows), layout="constrained")
    predicted = np.where(np.isnan(truth.values), np.nan, predicted)
    panels = {
        "input": (given, given.values),
        "truth": (truth, truth.values),
        "prediction": (truth, predicted),
        "error": (truth, predicted - truth.values),
    }
    for column, (title, (functions, values)) in enumerate(panels.items()):
        channels = names[column > 0]
        for row, name in enumerate(channels[:rows]):
            axes = figure.add_subplot(rows, 4, 4 * row + column + 1)
            axes.set_title(f"{title}: {name}" if len(channels) > 1 else title, parse_math=False)
            scale = truth.values[0, row] if title == "prediction" else values[0, row]
            _draw(axes, functions, values[0, row], scale, signed=title == "error")
    return encoded(figure)


def _draw(axes: Any, functions: Functions, values: Floats, scale: Floats, *, signed: bool) -> None:
    mesh, names = functions.mesh, functions.mesh.domain.names
    at = np.where(mesh.mask, mesh.coordinates, np.nan)[0] if mesh.per_sample else mesh.coordinates
    reach = np.nanmax(abs(scale))
    colours = (
        {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
        if signed
        else {"vmin": np.nanmin(scale), "vmax": np.nanmax(scale)}
    )
    if not names:
        axes.axis("off")
        axes.text(0.5, 0.5, f"{float(values):.6g}", ha="center", fontsize=16)
        return
    axes.set_xlabel(names[0])
    if len(names) == 1:
        axes.plot(np.sort(at[0]), values[np.argsort(at[0])], color="C3" if signed else "C0")
        return
    if isinstance(functions.mesh, Grid):
        if len(names) == 3:
            middle = mesh.shape[2] // 2
            axes.set_xlabel(f"{names[0]}, at {names[2]} = {at[2, 0, 0, middle]:.3g}")
            at, values = at[..., middle], values[..., middle]
        drawn = axes.pcolormesh(at[0], at[1], values, **colours)
    else:
        drawn = axes.scatter(at[0], at[1], c=values, s=6, **colours)
    axes.set_ylabel(names[1])
    axes.figure.colorbar(drawn, ax=axes)


def encoded(figure: Figure) -> str:
    return base64.b64encode(png(figure, dpi=90)).decode()
