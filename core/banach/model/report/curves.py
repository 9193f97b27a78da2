"""The report's line plots."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from banach.data.functions import Functions
from banach.model.history import Epoch
from banach.model.scores import Score
from banach.model.spectra import spectrum

_ERROR = "relative L² error"


def learning_curves(history: Sequence[Epoch], *, has_pairs: bool = True) -> Figure:
    """The loss, and the validation error where it was measured. With no pairs it is a residual."""
    lines = {"training loss": list(enumerate((epoch.loss for epoch in history), 1))}
    validated = [
        (number, epoch.validation_error)
        for number, epoch in enumerate(history, 1)
        if epoch.validation_error is not None
    ]
    if validated:
        lines["validation error" if has_pairs else "validation residual"] = validated
    return line_plot(lines, "epoch", "")


def error_by_resolution(scores: Sequence[Score]) -> Figure:
    """The model's error and the training mean's, on several grids."""
    lines = {
        "model": [(score.resolution[0], score.relative_l2) for score in scores],
        "training mean": [(score.resolution[0], score.mean_baseline) for score in scores],
    }
    return line_plot(lines, "points on the first axis", _ERROR)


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
    return line_plot(lines, "waves across the domain", "root mean square / channel's deviation")


def line_plot(lines: Mapping[str, Iterable[tuple[float, float]]], across: str, up: str) -> Figure:
    """Named lines through points, on a logarithmic scale if all values are positive."""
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
