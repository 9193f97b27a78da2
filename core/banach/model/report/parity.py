"""Parity plots: each test case's predicted peak and integral against the true ones."""

from matplotlib.figure import Figure

from banach.model.figures_of_merit import Figures
from banach.model.titles import field_names
from banach.spaces.types import Field

_MOST_FIELDS = 4


def parity_figure(figures: Figures, space: Field) -> Figure:
    """A row for each field. A perfect model's points lie on the diagonal."""
    names = field_names(space)[:_MOST_FIELDS]
    figure = Figure(figsize=(6.8, 3.2 * len(names)), layout="constrained")
    columns = {
        "peak": (figures.true_peak, figures.predicted_peak),
        "integral": (figures.true_integral, figures.predicted_integral),
    }
    for index, (name, row) in enumerate(
        zip(names, figure.subplots(len(names), 2, squeeze=False), strict=True)
    ):
        for axes, (title, (true, predicted)) in zip(row, columns.items(), strict=True):
            axes.axline((true[0, index],) * 2, slope=1, color="grey", linewidth=1)
            axes.scatter(true[:, index], predicted[:, index], s=12)
            axes.set(xlabel="true", ylabel="predicted")
            axes.set_aspect("equal", adjustable="datalim")
            axes.set_title(f"{title} of {name}", parse_math=False)
    return figure
