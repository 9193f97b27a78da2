"""Gathers what the page shows."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import scipy.fft

from banach.data.functions import Functions
from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.geometry.grids import Floats, Grid
from banach.io.generated import GeneratedSource
from banach.model.building import count_numbers
from banach.model.datasets import training_pairs
from banach.model.diagnosis.findings import diagnosis_of
from banach.model.diagnosis.picture import picture
from banach.model.history import read_history
from banach.model.model import Model
from banach.model.report import figures
from banach.model.scoring import Score, errors_on, residuals_on, score
from banach.model.test_data import unseen_test_pairs
from banach.operator.applying import apply_to_all
from banach.runtime.devices import running_on
from banach.spec.loading import load_spec
from banach.tools.draft.selection import linear_baseline, trained


def report(model: Model, folder: Path) -> tuple[str, dict[str, float]]:
    """The page, and its errors: the model's and the two baselines'."""
    spec, own, (pairs, _) = model.spec, score(model), unseen_test_pairs(model)
    errors = {
        "relative_l2": own.relative_l2,
        "linear_baseline": _linear_error(model, pairs),
        "mean_baseline": own.mean_baseline,
    }
    scores = sorted([own, *_other_resolutions(model, pairs)], key=lambda each: each.resolution)
    widths = None
    with suppress(BanachError):
        widths = dict(zip(spec.output.channel_names, model.interval(0.9), strict=True))
    template = resources.files("banach.model.report").joinpath("page.html.jinja").read_text("utf-8")
    page = (
        jinja2.Environment(autoescape=True)
        .from_string(template)
        .render(
            name=folder.resolve().name,
            model=model,
            numbers=count_numbers(model.operator),
            own=own,
            errors=errors,
            scores=scores,
            widths=widths,
            **_diagnosis(model, folder),
            plots=dict(_plots(model, folder, pairs, own, scores)),
            cases=list(_cases(model, pairs)),
            resolved=spec.model_dump_json(indent=2, exclude_none=True),
        )
    )
    return page, errors


def _diagnosis(model: Model, folder: Path) -> dict[str, Any]:
    try:
        found = diagnosis_of(model, folder)
    except BanachError as error:
        return {"undiagnosed": error.message}
    return {"diagnosis": found, "budget_picture": figures.encoded(picture(found))}


def _linear_error(model: Model, test: Pairs) -> float:
    spec = model.spec
    with spec.locating():
        pairs = training_pairs(spec)
    kept = spec.model_dump(mode="json", include={"input", "output", "data"})
    ridge = load_spec(kept | linear_baseline(pairs), registry=spec.registry)
    ridge = ridge.with_training(
        **spec.training.model_dump(include={"seed", "calibration", "samples"})
    )
    with running_on(ridge.hardware):
        return float(errors_on(trained(ridge, pairs), test).mean())


def _other_resolutions(model: Model, pairs: Pairs) -> Iterator[Score]:
    """Those at which the source has true outputs."""
    if isinstance(own := pairs.outputs.mesh, Grid):
        scales = (0.5, 2) if isinstance(model.spec.data, GeneratedSource) else (1 / 4, 1 / 3, 1 / 2)
        for shape in {own.scaled(scale).shape for scale in scales} - {own.shape}:
            with suppress(BanachError):
                yield score(model, shape)


def _plots(
    model: Model, folder: Path, pairs: Pairs, own: Score, scores: list[Score]
) -> Iterator[tuple[str, str]]:
    if history := read_history(folder):
        columns: dict[str, list[float | None]] = {
            "training loss": [epoch.loss for epoch in history],
            "validation error": [epoch.validation_error for epoch in history],
        }
        lines: dict[str, Any] = {
            label: (range(1, len(history) + 1), column)
            for label, column in columns.items()
            if None not in column
        }
        yield "Learning curves", figures.curves(lines, "epoch", "")
    if len(scores) > 1:
        sizes = [each.resolution[0] for each in scores]
        lines = {
            "model": (sizes, [s.relative_l2 for s in scores]),
            "training mean": (sizes, [s.mean_baseline for s in scores]),
        }
        yield (
            "Error by resolution",
            figures.curves(lines, "points on the first axis", "relative L² error"),
        )
    if isinstance(pairs.outputs.mesh, Grid) and pairs.outputs.mesh.shape:
        spectra = {"truth": pairs.outputs.chunks(), "error": residuals_on(model.operator, pairs)}
        lines = {name: _spectrum(chunks, len(pairs)) for name, chunks in spectra.items()}
        yield (
            "Error by frequency",
            figures.curves(lines, "waves across the domain", "root mean square"),
        )
    if steps := own.by_step:
        numbers = [each.step for each in steps]
        lines = {
            "model": (numbers, [s.relative_l2 for s in steps]),
            "first state kept": (numbers, [s.persistence for s in steps]),
        }
        yield "Error by step", figures.curves(lines, "step", "relative L² error")


def _spectrum(chunks: Iterator[Functions], count: int) -> tuple[Any, Floats]:
    """By whole wavenumber. An axis that is not periodic takes cosines, which see no false jump."""
    power: Any = 0
    for chunk in chunks:
        values, waves = chunk.complete().values, []
        for index, (axis, points) in enumerate(chunk.grid.axes, 2):
            if axis.periodic:
                values = scipy.fft.fft(values, axis.cells(points), index, "ortho")
                waves.append(scipy.fft.fftfreq(axis.cells(points), 1 / axis.cells(points)))
            else:
                values = scipy.fft.dct(values, axis=index, norm="ortho")
                waves.append(np.arange(points) / 2)
        power = power + np.sum(abs(values) ** 2, axis=(0, 1))
    shells = np.linalg.norm(np.meshgrid(*waves, indexing="ij"), axis=0).astype(int)
    amplitudes = np.sqrt(np.bincount(shells.ravel(), power.ravel()) / (count * power.size))
    return np.arange(len(amplitudes)), np.maximum(amplitudes, 1e-17 * amplitudes.max())


def _cases(model: Model, pairs: Pairs) -> Iterator[tuple[str, float, str]]:
    errors = errors_on(model.operator, pairs)
    names = model.spec.input.channel_names, model.spec.output.channel_names
    for label, rank in {"Best": 0, "Median": len(errors) // 2, "Worst": -1}.items():
        index = np.argsort(errors)[rank]
        one = pairs[index : index + 1].loaded()
        with running_on(model.spec.hardware):
            predicted = apply_to_all(model.operator, one.inputs, one.outputs.mesh)
        yield label, errors[index], figures.case(one.inputs, one.outputs, predicted, names)
