"""Gathers what the page shows."""

import base64
import html
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, final

import jinja2
import numpy as np
from matplotlib.figure import Figure

from banach.data.functions import Functions
from banach.errors import BanachError
from banach.geometry.grids import Grid
from banach.io.storage import write_atomically
from banach.model.building import count_numbers
from banach.model.diagnosis.findings import diagnose_operator
from banach.model.diagnosis.picture import picture
from banach.model.diagnosis.residuals import Residuals
from banach.model.diagnosis.results import BUDGET_HEADERS
from banach.model.evidence import is_judged_by_residual, with_residuals
from banach.model.metadata import Metadata
from banach.model.pictures import png
from banach.model.reading import reading_once
from banach.model.report import curves
from banach.model.report.baseline import baseline_error
from banach.model.report.cases import case_figure
from banach.model.report.parity import parity_figure
from banach.model.report.rollouts import rollout_content
from banach.model.report.unsolved import content_without_truth, residual_figure
from banach.model.scores import Score
from banach.model.scoring import Assessment, assess, residuals_on, score
from banach.model.titles import channel_titles
from banach.model.trust import half_widths
from banach.operator.operator import Operator
from banach.spec.files import check_not_read

#: The most residual values that stay in memory, so that a streamed test set may be of any size.
_MOST_KEPT_VALUES = 2**25


@final
@dataclass(frozen=True)
class HtmlReport:
    """One self-contained page about a model. A notebook shows it.

    Attributes:
        html: The page.
        errors: The model's `relative_l2` and `ratio_to_mean`, and the errors of the
            `mean_baseline` and the `linear_baseline`, which is None if it cannot be fitted.
            If no test output is known, the `residual` and the `worst_residual` instead.
    """

    html: str = field(repr=False)
    errors: dict[str, float | None]

    def _repr_html_(self) -> str:
        # In a frame, the page's styles do not reach the notebook.
        style = "width: 100%; height: 40rem; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def write_report(
    operator: Operator, metadata: Metadata, path: Path | None = None, *, name: str = "Model"
) -> HtmlReport:
    """Make a model's report. The data are read once, and the test set is predicted once.

    Args:
        operator: The model's operator.
        metadata: Its metadata.
        path: The `.html` file to write, if any.
        name: The page's title.
    """
    if path is not None:
        if path.suffix not in (".html", ".htm"):
            raise BanachError(f"expected a name that ends in .html, found {path}", place="--out")
        check_not_read([path], metadata.spec)
    with reading_once():
        gather = content_without_truth if is_judged_by_residual(metadata.spec) else _content
        content = gather(operator, metadata)
    source = resources.files("banach.model.report").joinpath("page.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True)
    environment.filters["data_url"] = _data_url
    page = environment.from_string(source).render(name=name, **content)
    if path is not None:
        write_atomically(path, page.encode())
    return HtmlReport(page, content["errors"])


def _content(operator: Operator, metadata: Metadata) -> dict[str, Any]:
    """The template's variables. A section that cannot be made gives its reason instead."""
    assessment, test = _assess(operator, metadata)
    own = with_residuals(assessment.score, operator, metadata.spec, assessment.pairs.inputs)
    scores = [own, *_other_resolutions(operator, metadata, assessment)]
    scores.sort(key=lambda each: each.resolution)
    content: dict[str, Any] = {
        "spec": metadata.spec,
        "finished": metadata.finished,
        "numbers": count_numbers(operator),
        "training_pairs": operator.sampling.count,
        "own": own,
        "scores": scores,
        "plots": _plots(metadata, own, scores, test),
        "cases": _cases(operator, assessment, test),
    }
    if assessment.figures is not None:
        content["plots"]["Peaks and integrals"] = parity_figure(assessment.figures, operator.output)
    if assessment.rollouts is not None:
        content["rollouts"] = rollout_content(operator, assessment.rollouts)
    if own.residuals:
        content["plots"]["Residual and error"] = residual_figure(own.residuals, assessment.errors)
    with suppress(BanachError):
        widths = half_widths(operator, metadata, 0.9)
        content["widths"] = list(zip(channel_titles(operator.output), widths, strict=True))
    linear = None
    try:
        linear = baseline_error(metadata.spec, assessment.pairs)
    except BanachError as error:
        content["no_baseline"] = error.message
    content["errors"] = {
        "relative_l2": own.relative_l2,
        "ratio_to_mean": own.ratio_to_mean,
        "linear_baseline": linear,
        "mean_baseline": own.mean_baseline,
    }
    try:
        diagnosis = diagnose_operator(operator, metadata, test=test)
    except BanachError as error:
        return content | {"undiagnosed": error.message}
    budget = {"headers": BUDGET_HEADERS, "figure": picture(diagnosis)}
    return content | {"diagnosis": diagnosis, "budget": budget}


def _assess(operator: Operator, metadata: Metadata) -> tuple[Assessment, Residuals]:
    """The score, and the residuals of as many of the first test pairs as fit in memory."""
    kept: list[Functions] = []

    def keep(chunk: Functions) -> None:
        if sum(each.values.size for each in kept) < _MOST_KEPT_VALUES:
            kept.append(chunk)

    assessment = assess(operator, metadata, watch=keep)
    values = np.concatenate([chunk.values for chunk in kept])
    pairs = assessment.pairs[: len(values)].loaded()
    residuals = pairs.outputs.with_values(values)
    return assessment, Residuals(pairs, residuals, operator.output, metadata.mean_output)


def _other_resolutions(operator: Operator, metadata: Metadata, own: Assessment) -> list[Score]:
    """The scores on other grids for which the source has true outputs."""
    grid = own.pairs.outputs.mesh
    if not isinstance(grid, Grid):
        return []
    factors = (0.5, 2) if metadata.spec.data.is_generated else (1 / 4, 1 / 3, 1 / 2)
    scores = []
    for shape in sorted({grid.scaled(factor).shape for factor in factors} - {grid.shape}):
        with suppress(BanachError):
            scores.append(score(operator, metadata, shape))
    return scores


def _plots(
    metadata: Metadata, own: Score, scores: list[Score], test: Residuals
) -> dict[str, Figure]:
    plots = {}
    if metadata.history:
        plots["Learning curves"] = curves.learning_curves(
            metadata.history, has_pairs=metadata.spec.data.has_pairs()
        )
    if len(scores) > 1:
        plots["Error by resolution"] = curves.error_by_resolution(scores)
    truth = test.pairs.outputs
    if isinstance(truth.mesh, Grid) and truth.mesh.shape:
        plots["Error by frequency"] = curves.error_by_frequency(truth, test.functions)
    return plots


def _cases(operator: Operator, assessment: Assessment, kept: Residuals) -> list[dict[str, Any]]:
    order = np.argsort(assessment.errors)
    chosen = {"Best": order[0], "Median": order[len(order) // 2], "Worst": order[-1]}
    cases = []
    for label, index in chosen.items():
        pair = assessment.pairs[index : index + 1].loaded()
        if index < len(kept.pairs):
            residual = kept.functions[index : index + 1]
        else:
            residual = next(residuals_on(operator, pair))
        names = pair.inputs.cases
        cases.append(
            {
                "label": label,
                "name": None if names is None else str(names[0]),
                "error": assessment.errors[index],
                "figure": case_figure(pair, residual.values, (operator.input, operator.output)),
            }
        )
    return cases


def _data_url(image: Figure | bytes) -> str:
    """A figure as a PNG, or the content of a GIF file as it is."""
    kind, content = ("gif", image) if isinstance(image, bytes) else ("png", png(image, dpi=90))
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
