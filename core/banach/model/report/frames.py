"""One rollout beside its truth, as snapshots and as an animation."""

import io
from dataclasses import dataclass
from typing import Any, Self, final

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from banach.data.functions import Functions
from banach.data.trajectories import Trajectories
from banach.geometry.grids import Floats
from banach.model.report.cases import draw_channel, without_padding
from banach.model.titles import channel_titles
from banach.operator.operator import Operator
from banach.operator.rollout import rollout
from banach.spaces.types import Field

_MOST_FRAMES = 24
#: Numbers over time are drawn as curves, which can have many more.
_MOST_CURVE_POINTS = 1000
_SNAPSHOTS = 4
_MOST_CHANNELS = 2
_MILLISECONDS = 200


@final
@dataclass(frozen=True)
class Film:
    """Evenly spaced steps of one run.

    Attributes:
        space: The space of a state.
        start: The last given state, which has the run's mesh.
        steps: The number of each step.
        truth: The true states with no padding, of shape (frame, channel, *mesh.shape).
        predicted: The model's, of the same shape.
    """

    space: Field
    start: Functions
    steps: list[int]
    truth: Floats
    predicted: Floats

    @classmethod
    def of(cls, operator: Operator, run: Trajectories, steps: int) -> Self:
        """Roll out one run for so many `steps`."""
        most = _MOST_FRAMES if operator.output.domain.axes else _MOST_CURVE_POINTS
        kept = _evenly(1, steps, most)
        truth, predicted = [], []
        for step, state in enumerate(rollout(operator, run, steps), 1):
            if step in kept:
                truth.append(without_padding(run.state(run.history - 1 + step))[1])
                predicted.append(without_padding(state)[1])
        start = run.state(run.history - 1)
        return cls(operator.output, start, kept, np.stack(truth), np.stack(predicted))

    @property
    def channels(self) -> range:
        """The channels that are drawn."""
        return range(min(self.space.channels, _MOST_CHANNELS))

    def title(self, what: str, channel: int) -> str:
        names = channel_titles(self.space)
        return what if names == ["channel 0"] else f"{what}: {names[channel]}"

    def draw(self, axes: Axes, what: str, frame: int, channel: int) -> Any:
        """Draw the `truth`, `prediction` or `error`, on a scale that all frames share."""
        truth, predicted = self.truth[:, channel], self.predicted[:, channel]
        values = {"truth": truth, "prediction": predicted, "error": predicted - truth}[what]
        low, high = np.nanmin(truth), np.nanmax(truth)
        colours = {"cmap": "viridis", "vmin": low, "vmax": high}
        if what == "error":
            reach = np.nanmax(abs(values)) or 1
            colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
        mappable = draw_channel(axes, self.start, values[frame], self.space, colours)
        if mappable is None:
            shown = values if what == "error" else np.stack([truth, predicted])
            axes.update_datalim([(0, np.nanmin(shown)), (0, np.nanmax(shown))], updatex=False)
            axes.autoscale_view()
        return mappable


def snapshots(film: Film) -> Figure:
    """The truth, the prediction and the error in rows, with a column for each of a few steps."""
    if not film.space.domain.axes:
        return _curves(film)
    frames = _evenly(0, len(film.steps) - 1, _SNAPSHOTS)
    rows = [(what, c) for c in film.channels for what in ("truth", "prediction", "error")]
    figure = Figure(figsize=(3 * len(frames) + 0.8, 2.4 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(frames), squeeze=False, sharex=True, sharey="row")
    for (what, channel), panels in zip(rows, grid, strict=True):
        for frame, axes in zip(frames, panels, strict=True):
            mappable = film.draw(axes, what, frame, channel)
            title = film.title(f"{what} at step {film.steps[frame]}", channel)
            axes.set_title(title, fontsize="medium", parse_math=False)
            axes.label_outer()
        if mappable is not None:
            figure.colorbar(mappable, ax=panels)
    return figure


def animation(film: Film) -> bytes:
    """The content of a GIF file that plays the truth, the prediction and the error."""
    figure = Figure(figsize=(11, 2.9 * len(film.channels) + 0.3), dpi=80, layout="constrained")
    canvas = FigureCanvasAgg(figure)
    grid = figure.subplots(len(film.channels), 3, squeeze=False)
    images = []
    for frame, step in enumerate(film.steps):
        figure.suptitle(f"step {step}")
        for channel, panels in enumerate(grid):
            for what, axes in zip(("truth", "prediction", "error"), panels, strict=True):
                for artist in [*axes.collections, *axes.lines]:
                    artist.remove()
                axes.set_prop_cycle(None)
                mappable = film.draw(axes, what, frame, channel)
                axes.set_title(film.title(what, channel), parse_math=False)
                if frame == 0 and mappable is not None:
                    figure.colorbar(mappable, ax=axes)
        canvas.draw()  # type: ignore[no-untyped-call]
        figure.set_layout_engine("none")  # the first frame's layout holds for all
        pixels = np.array(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        images.append(Image.fromarray(pixels[..., :3]).quantize(method=Image.Quantize.FASTOCTREE))
    content = io.BytesIO()
    images[0].save(
        content, "GIF", save_all=True, append_images=images[1:], duration=_MILLISECONDS, loop=0
    )
    return content.getvalue()


def _curves(film: Film) -> Figure:
    """A state of numbers, each over the steps."""
    titles = channel_titles(film.space)[:6]
    figure = Figure(figsize=(10, 1 + 1.6 * len(titles)), layout="constrained")
    panels = figure.subplots(len(titles), sharex=True, squeeze=False)[:, 0]
    for channel, axes in enumerate(panels):
        axes.plot(film.steps, film.predicted[:, channel], label="prediction")
        axes.plot(film.steps, film.truth[:, channel], color="grey", linestyle=":", label="truth")
        axes.set_ylabel(titles[channel], parse_math=False)
    panels[0].legend()
    panels[-1].set_xlabel("step")
    return figure


def _evenly(first: int, last: int, most: int) -> list[int]:
    """Up to `most` whole numbers, evenly spread from the first to the last."""
    return sorted(set(np.linspace(first, last, most).round().astype(int).tolist()))
