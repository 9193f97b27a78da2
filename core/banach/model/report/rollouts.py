"""The report's part on rollouts: errors, correlation, spectra, drift, and one run in pictures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from banach.geometry.grids import Floats
from banach.model.report.curves import line_plot
from banach.model.report.frames import Film, animation, snapshots
from banach.model.rollouts.measures import Measures
from banach.model.rollouts.results import CORRELATED, StepScore, step_table
from banach.model.rollouts.scoring import RolloutAssessment
from banach.model.titles import channel_titles
from banach.operator.operator import Operator

_MOST_CHANNELS = 3


def rollout_content(operator: Operator, rollouts: RolloutAssessment) -> dict[str, Any]:
    """The variables of the template's section on rollouts."""
    measures = rollouts.measures
    plots = {
        "Error by step": error_by_step(rollouts.by_step),
        "Correlation by step": _correlation_by_step(rollouts.by_step),
    }
    if measures.spectra and measures.spectra["truth"][1:].any():
        plots["Spectrum in the later half"] = _spectra(measures.spectra)
    if rollouts.score.drift:
        plots["Drift of the mean"] = _drift(measures, channel_titles(operator.output))

    # A blow-up is what a reader most needs to see.
    sound_steps = (~measures.has_blown_up).sum(axis=1)
    label, run = "Median rollout", int(np.argsort(measures.whole)[len(measures.whole) // 2])
    if rollouts.score.blow_ups:
        label, run = "First rollout to blow up", int(sound_steps.argmin())
    content: dict[str, Any] = {"plots": plots, "label": label, "error": measures.whole[run]}
    content["headings"], content["rows"] = step_table(rollouts.by_step)
    chosen = measures.runs[run : run + 1]
    steps = min(int(chosen.steps[0]), int(sound_steps[run]))
    if steps:
        film = Film.of(operator, chosen, steps)
        content["snapshots"] = snapshots(film)
        content["animation"] = animation(film) if operator.output.domain.axes else None
    return content | {"name": None if chosen.cases is None else str(chosen.cases[0])}


def error_by_step(steps: list[StepScore]) -> Figure:
    """The mean error of the rollouts, up to the first blow-up, beside the two baselines'."""
    lines = {
        "model": [(each.step, each.relative_l2) for each in steps],
        "first state kept": [(each.step, each.persistence) for each in steps],
    }
    if steps[0].linear is not None:
        lines["linear model"] = [(each.step, each.linear or 0.0) for each in steps]
    figure = line_plot(lines, "step", "relative L² error")
    (axes,) = figure.axes
    # An unstable linear model must not flatten the other lines.
    finite = [e for each in steps for e in (each.relative_l2, each.persistence) if np.isfinite(e)]
    if axes.get_ylim()[1] > 10 * max(finite) > 0:
        axes.set_ylim(min(finite) / 2, 10 * max(finite))
    first = next((each.step for each in steps if each.blown_up), None)
    if first is not None:
        axes.axvline(first, color="C3", linestyle="--", label="first blow-up")
        axes.legend()
    return figure


def _correlation_by_step(steps: list[StepScore]) -> Figure:
    correlations = [each.correlation for each in steps]
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="correlation with the truth")
    axes.plot([each.step for each in steps], correlations, marker=".", label="model")
    axes.set_ylim(min(0, *correlations) - 0.05, 1.05)
    axes.grid(alpha=0.3)
    axes.axhline(CORRELATED, color="grey", linestyle=":", label="lost below this")
    axes.legend()
    return figure


def _spectra(spectra: dict[str, Floats]) -> Figure:
    floor = 1e-14 * spectra["truth"].max()  # a logarithmic axis cannot show a zero
    lines = {
        name: list(enumerate(np.maximum(spectra[name][1:], floor), 1))
        for name in ("model", "truth")
    }
    return line_plot(lines, "waves across the domain", "energy / channel's variance")


def _drift(measures: Measures, titles: list[str]) -> Figure:
    titles = titles[:_MOST_CHANNELS]
    figure = Figure(figsize=(6.4, max(3.4, 1.6 * len(titles))), layout="constrained")
    panels = figure.subplots(len(titles), sharex=True, squeeze=False)[:, 0]
    for channel, axes in enumerate(panels):
        for name in ("model", "truth"):
            largest = np.nanmax(abs(measures.drifts[name][..., channel]), axis=0)
            axes.plot(np.arange(1, len(largest) + 1), largest, label=name)
        axes.set_ylabel(titles[channel], parse_math=False)
        axes.grid(alpha=0.3)
    panels[0].legend(title="largest change of the mean")
    panels[-1].set_xlabel("step")
    return figure
