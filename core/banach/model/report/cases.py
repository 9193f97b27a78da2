"""A picture of one test case. Names from the user's files are never read as markup."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.geometry.grids import Floats, Grid
from banach.geometry.point_sets import PointSet
from banach.geometry.sampled import Mesh
from banach.model.report.meshes import draw_cells
from banach.model.titles import axis_titles, channel_titles
from banach.spaces.types import Field

_MOST_CHANNELS = 3
_MOST_SCALARS = 12
_TITLE_WIDTH = 26


def case_figure(
    pair: Pairs,
    residual: Floats,
    spaces: tuple[Field, Field],
    headings: Mapping[str, str] | None = None,
) -> Figure:
    """The input, truth, prediction and error, side by side, with a row for each channel.

    Args:
        pair: One pair, in memory.
        residual: Its prediction less its truth, with the shape of `pair.outputs.values`.
        spaces: The input's space and the output's.
        headings: What to call any of the columns instead, as when no truth is known.
    """
    headings = headings or {}
    input_space, output_space = spaces
    input_mesh, given = without_padding(pair.inputs)
    mesh, truth = without_padding(pair.outputs)
    _, error = without_padding(pair.outputs.with_values(residual))
    columns = {
        "input": (input_space, input_mesh, given),
        "truth": (output_space, mesh, truth),
        "prediction": (output_space, mesh, truth + error),
        "error": (output_space, mesh, error),
    }
    # An input that is the same everywhere, such as a load, is written out rather than drawn.
    is_uniform = np.ptp(given.reshape(len(given), -1), axis=1) == 0
    drawn = {title: np.arange(output_space.channels) for title in columns}
    drawn["input"] = np.flatnonzero(~is_uniform)
    counts = [len(drawn[title]) for title, (space, *_) in columns.items() if space.domain.axes]
    rows = min(max([1, *counts]), _MOST_CHANNELS)
    figure = Figure(figsize=(12, 2.7 * rows), layout="constrained")
    cells = figure.add_gridspec(rows, len(columns))
    if len(drawn["input"]) and is_uniform.any():
        uniform = np.array(channel_titles(input_space))[is_uniform]
        lines = _scalar_lines(list(uniform), given.reshape(len(given), -1)[is_uniform, 0])
        figure.suptitle(textwrap.fill(", ".join(lines), 4 * _TITLE_WIDTH), parse_math=False)
    for column, (title, (space, where, values)) in enumerate(columns.items()):
        names = channel_titles(space)
        if not space.domain.axes or not len(drawn[title]):
            scalars = values.reshape(len(values), -1)[:, 0]
            _list_scalars(figure.add_subplot(cells[:, column]), title, names, scalars)
            continue
        for row, channel in enumerate(drawn[title][:rows]):
            axes = figure.add_subplot(cells[row, column])
            heading = headings.get(title, title)
            heading += "" if names == ["channel 0"] else f": {names[channel]}"
            axes.set_title(textwrap.fill(heading, _TITLE_WIDTH, max_lines=3), parse_math=False)
            if title == "error":
                reach = np.nanmax(abs(values[channel]), initial=0) or 1
                colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
            else:
                # The prediction has the truth's colours, so that the two can be compared by eye.
                shown = truth[channel] if title == "prediction" else values[channel]
                colours = {"cmap": "viridis", "vmin": np.nanmin(shown), "vmax": np.nanmax(shown)}
            side = pair.inputs if title == "input" else pair.outputs
            mappable = draw_channel(axes, side, values[channel], space, colours)
            if mappable is not None:
                figure.colorbar(mappable, ax=axes, shrink=1 if side.cells is None else 0.8)
            if title == "prediction" and space.domain.dimension == 1:
                _draw_line(
                    axes,
                    where,
                    truth[channel],
                    color="grey",
                    linestyle=":",
                    label=headings.get("truth", "truth"),
                )
                axes.legend()
    return figure


def draw_channel(
    axes: Axes, function: Functions, values: Floats, space: Field, colours: dict[str, Any]
) -> Any:
    """Draw one channel's `values`, which leave out any padding, on one function's mesh.

    Returns:
        What a colour bar is made from, or None for a line.
    """
    if function.cells is not None and function.cells[0].dimension > 1:
        return _draw_on_cells(axes, function, values, axis_titles(space), colours)
    return _draw(axes, without_padding(function)[0], values, axis_titles(space), colours)


def without_padding(function: Functions) -> tuple[Mesh, Floats]:
    """One function's own mesh, and its values of shape (channel, *mesh.shape)."""
    mesh, values = function.mesh, np.asarray(function.values[0], float)
    if isinstance(mesh, PointSet) and mesh.per_sample:
        return mesh.of_sample(0), values[:, mesh.mask[0]]
    return mesh, values


def _scalar_lines(names: list[str], values: Floats) -> list[str]:
    lines = [f"{name} = {value:.6g}" for name, value in zip(names, values, strict=True)]
    if len(lines) > _MOST_SCALARS:
        lines[_MOST_SCALARS - 1 :] = [f"and {len(lines) - _MOST_SCALARS + 1} more"]
    return lines


def _list_scalars(axes: Axes, title: str, names: list[str], values: Floats) -> None:
    lines = _scalar_lines(names, values)
    axes.set_title(title)
    axes.set_axis_off()
    axes.text(0.5, 0.95, "\n".join(lines), ha="center", va="top", parse_math=False)


def _draw_on_cells(
    axes: Axes, function: Functions, values: Floats, titles: list[str], colours: dict[str, Any]
) -> Any:
    """One channel of a function that came from a mesh. `values` leave out its padding."""
    assert function.cells is not None
    is_present = function.mesh.weights.reshape(-1) > 0
    everywhere = np.zeros(len(is_present))
    everywhere[is_present] = values
    location = function.labels.location if function.labels else "point"
    drawn = draw_cells(axes, function.cells[0], everywhere, location, colours)
    axes.set_xlabel(titles[0], parse_math=False)
    axes.set_ylabel(titles[1], parse_math=False)
    return drawn


def _draw(
    axes: Axes, mesh: Mesh, values: Floats, titles: list[str], colours: dict[str, Any]
) -> Any:
    """One channel, as a line on one axis and in colours on more."""
    coordinates, across = np.asarray(mesh.coordinates), titles[0]
    if len(titles) == 1:
        _draw_line(axes, mesh, values, marker=None if isinstance(mesh, Grid) else ".")
        axes.set_xlabel(across, parse_math=False)
        return None
    drawn: Any
    if isinstance(mesh, Grid):
        while values.ndim > 2:
            last, middle = values.ndim - 1, values.shape[-1] // 2
            across += f", at {titles[last]} = {mesh.coordinates_along(last)[middle]:.3g}"
            values = values[..., middle]
        drawn = axes.pcolormesh(_edges(mesh, 0), _edges(mesh, 1), values.T, **colours)
    else:
        if len(titles) > 2:
            across += f", seen along {titles[2]}"
        order = np.argsort(coordinates[-1])  # the nearest points are drawn last
        x, y = coordinates[:2, order]
        drawn = axes.scatter(x, y, c=values[order], s=8, **colours)
        axes.set_aspect("equal")
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(titles[1], parse_math=False)
    return drawn


def _draw_line(axes: Axes, mesh: Mesh, values: Floats, **style: Any) -> None:
    positions = np.asarray(mesh.coordinates[0])
    order = np.argsort(positions)
    axes.plot(positions[order], values[order], **style)


def _edges(grid: Grid, index: int) -> Floats:
    """The borders of the cells around an axis's points, which end where the domain does."""
    axis, points = grid.domain.axes[index], grid.coordinates_along(index)
    return np.concatenate(
        [[axis.lower], (points[1:] + points[:-1]) / 2, [axis.lower + axis.length]]
    )
