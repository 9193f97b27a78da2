"""What the page shows of a model whose test inputs have no known output."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from banach.data.pairs import Pairs
from banach.geometry.grids import Floats
from banach.model.building import count_numbers
from banach.model.corrections import Corrector, own_mesh, predicted_pairs
from banach.model.evidence import residual_score
from banach.model.metadata import Metadata
from banach.model.report import curves
from banach.model.report.cases import case_figure
from banach.operator.operator import Operator

_HEADINGS = {"truth": "corrected", "error": "difference"}


def content_without_truth(operator: Operator, metadata: Metadata) -> dict[str, Any]:
    """The template's variables."""
    score, inputs = residual_score(operator, metadata)
    plots = {"Residual of each test input": residual_figure(score.residuals)}
    if metadata.history:
        solved = metadata.spec.data.has_pairs()
        plots["Learning curves"] = curves.learning_curves(metadata.history, has_pairs=solved)
    corrector, order = Corrector(metadata.spec), np.argsort(score.residuals)
    cases = []
    for label, index in {
        "Best": order[0],
        "Median": order[len(order) // 2],
        "Worst": order[-1],
    }.items():
        one = inputs[index : index + 1]
        (pair,) = predicted_pairs(operator, one, own_mesh(operator, one))
        correction = np.nan_to_num(corrector.corrections(pair).values)
        corrected = Pairs(pair.inputs, pair.outputs.with_values(pair.outputs.values + correction))
        spaces = (operator.input, operator.output)
        cases.append(
            {
                "label": label,
                "name": None if one.cases is None else str(one.cases[0]),
                "residual": score.residuals[index],
                "figure": case_figure(corrected, -correction, spaces, _HEADINGS),
            }
        )
    return {
        "spec": metadata.spec,
        "finished": metadata.finished,
        "numbers": count_numbers(operator),
        "unsolved": score,
        "plots": plots,
        "cases": cases,
        "errors": {"residual": score.residual, "worst_residual": score.worst_residual},
    }


def residual_figure(residuals: list[float], errors: Floats | None = None) -> Figure:
    """Each test input's residual: against its error if that is known, or else its number."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(yscale="log", ylabel="residual")
    if errors is None:
        axes.plot(residuals, ".")
        axes.set_xlabel("test input")
        return figure
    axes.plot(errors, residuals, ".")
    ends = [errors.min(), errors.max()]
    axes.plot(ends, ends, color="grey", linestyle=":", label="equal")
    axes.set(xscale="log", xlabel="relative L² error")
    axes.legend()
    return figure
