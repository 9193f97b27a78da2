"""A diagnosis as one figure."""

import math

from matplotlib.figure import Figure

from banach.model.diagnosis.findings import Diagnosis


def picture(diagnosis: Diagnosis) -> Figure:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    budget, spectra = figure.subplots(1, 2, width_ratios=(3, 2))
    parts = diagnosis.parts
    bars = budget.barh(
        [part.name for part in parts],
        [part.error or 0 for part in parts],
        color=["C3" if part.cause == diagnosis.bottleneck else "C0" for part in parts],
    )
    labels = ["not defined" if part.error is None else f"{part.error:.2g}" for part in parts]
    budget.bar_label(bars, labels, padding=5, backgroundcolor="white")
    longest = max(diagnosis.error, *(part.error or 0 for part in parts), math.ulp(1))
    budget.axvline(diagnosis.error, color="black", linestyle=":")
    budget.set(xlim=(0, 1.2 * longest), xlabel="relative L² error")
    budget.set_title(f"Error budget: {diagnosis.error:.2g} in all (dotted)")
    budget.invert_yaxis()
    for side, spectrum in diagnosis.spectra.items():
        values = spectrum.values or [1]
        spectra.loglog(range(1, len(values) + 1), values, ".-", label=side)
    spectra.set(title="PCA spectra", xlabel="component", ylabel="singular value / first")
    spectra.grid(alpha=0.3)
    spectra.legend()
    return figure
