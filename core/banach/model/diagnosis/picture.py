"""A diagnosis as one figure."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from banach.model.diagnosis.results import Diagnosis


def picture(diagnosis: Diagnosis) -> Figure:
    """The error budget as bars, beside the spectra of the inputs and the outputs."""
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    budget, spectra = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_budget(budget, diagnosis)
    for side, spectrum in diagnosis.spectra.items():
        values = spectrum.values or [1]
        spectra.loglog(range(1, len(values) + 1), values, ".-", label=side)
    spectra.set(title="PCA spectra", xlabel="component", ylabel="singular value / first")
    spectra.set_xticks([1, 2, 4, 8, 16, 32, 64], ["1", "2", "4", "8", "16", "32", "64"])
    spectra.set_xticks([], minor=True)
    spectra.grid(alpha=0.3)
    spectra.legend()
    return figure


def _draw_budget(axes: Axes, diagnosis: Diagnosis) -> None:
    total = diagnosis.ratio_to_mean
    sizes = [part.ratio_to_mean for part in diagnosis.parts]
    names = [part.name for part in diagnosis.parts]
    colours = ["C3" if part.cause == diagnosis.bottleneck else "C0" for part in diagnosis.parts]
    sizes.append(total * math.sqrt(abs(diagnosis.unexplained)))
    names.append("unexplained" if diagnosis.unexplained >= 0 else "excess of the parts")
    colours.append("lightgrey")

    lengths = [size or 0 for size in sizes]
    bars = axes.barh(range(len(names)), lengths, color=colours)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    labels = ["not defined" if size is None else f"{size:.2g}" for size in sizes]
    axes.bar_label(bars, labels, padding=5, backgroundcolor="white")
    axes.axvline(total, color="black", linestyle=":")
    axes.set_xlim(0, 1.2 * max(total, *lengths, math.ulp(1)))
    axes.set_xlabel("error / error of the mean training output")
    axes.set_title(f"Error budget: {total:.2g} in all (dotted)")
    axes.invert_yaxis()
