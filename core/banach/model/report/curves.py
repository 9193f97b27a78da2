"""The report's line plots."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.fft
from matplotlib.figure import Figure

from banach.data.functions import Functions
from banach.geometry.grids import Floats, Grid
from banach.model.history import Epoch
from banach.model.scores import Score, StepScore

_ERROR = "relative L² error"


def learning_curves(history: Sequence[Epoch]) -> Figure:
    """The loss, and the validation error where it was measured."""
    lines = {"training loss": list(enumerate((epoch.loss for epoch in history), 1))}
    validated = [
        (number, epoch.validation_error)
        for number, epoch in enumerate(history, 1)
        if epoch.validation_error is not None
    ]
    if validated:
        lines["validation error"] = validated
    return _figure(lines, "epoch", "")


def error_by_resolution(scores: Sequence[Score]) -> Figure:
    """The model's error and the training mean's, on several grids."""
    lines = {
        "model": [(score.resolution[0], score.relative_l2) for score in scores],
        "training mean": [(score.resolution[0], score.mean_baseline) for score in scores],
    }
    return _figure(lines, "points on the first axis", _ERROR)


def error_by_step(steps: Sequence[StepScore]) -> Figure:
    """A rollout's error, beside that of keeping the first state."""
    lines = {
        "model": [(each.step, each.relative_l2) for each in steps],
        "first state kept": [(each.step, each.persistence) for each in steps],
    }
    return _figure(lines, "step", _ERROR)


def error_by_frequency(truth: Functions, residuals: Functions) -> Figure:
    """The spectra of the outputs about their channels' means, and of the errors, on a grid."""
    means, deviations = truth.channel_moments()
    scales = np.where(deviations > 0, deviations, 1)
    spectra = {
        "truth": spectrum(truth, means, scales),
        "error": spectrum(residuals, np.zeros_like(means), scales),
    }
    # A logarithmic axis cannot show a zero.
    floor = 1e-17 * max(amplitudes.max() for amplitudes in spectra.values())
    lines = {name: list(enumerate(np.maximum(each, floor))) for name, each in spectra.items()}
    return _figure(lines, "waves across the domain", "root mean square / channel's deviation")


def spectrum(functions: Functions, offsets: Floats, scales: Floats) -> Floats:
    """The root mean square of (function − offset) / scale at each whole number of waves.

    An axis that is not periodic takes cosines, which see no false jump at its ends.

    Args:
        functions: On a grid. A stretched one is interpolated to even spacing.
        offsets: One for each channel.
        scales: One for each channel.
    """
    grid = Grid(functions.grid.domain, functions.grid.shape)
    by_channel = (-1, *[1] * len(grid.shape))
    power: Any = 0
    waves: list[Any] = []
    for chunk in functions.chunks():
        values = chunk.on(grid, fill=True).values
        values = (values - offsets.reshape(by_channel)) / scales.reshape(by_channel)
        waves = []
        for index, (axis, points) in enumerate(grid.axes, 2):
            if axis.periodic:
                cells = axis.cells(points)
                values = scipy.fft.fft(values, cells, index, "ortho")
                waves.append(np.round(scipy.fft.fftfreq(cells, 1 / cells)))
            else:
                values = scipy.fft.dct(values, axis=index, norm="ortho")
                waves.append(np.arange(points) / 2)
        power = power + np.sum(abs(values) ** 2, axis=(0, 1))
    shells = np.linalg.norm(np.meshgrid(*waves, indexing="ij"), axis=0).astype(int)
    count = len(functions) * len(scales) * power.size
    return np.asarray(np.sqrt(np.bincount(shells.ravel(), power.ravel()) / count))


def _figure(lines: Mapping[str, Iterable[tuple[float, float]]], across: str, up: str) -> Figure:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    is_positive = True
    for name, points in lines.items():
        positions, values = np.array(list(points)).T
        axes.plot(positions, values, marker="o" if len(positions) < 20 else None, label=name)
        is_positive = is_positive and bool(np.all(values > 0))
    if is_positive:
        axes.set_yscale("log")
    axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure
