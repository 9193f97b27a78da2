"""Trains several specs on the same data for the same time, and scores them side by side."""

import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import final

import numpy as np
from matplotlib.figure import Figure
from pydantic import TypeAdapter

from banach.errors import BanachError, under_key
from banach.geometry.grids import Floats, Grid, Shape
from banach.io.generated import GeneratedSource
from banach.io.storage import write_atomically
from banach.model.building import count_numbers
from banach.model.model import Model
from banach.model.pictures import png
from banach.model.saving import Folder
from banach.model.scoring import Score, score
from banach.operator.applying import apply_to_all
from banach.runtime.devices import running_on
from banach.spec.model import Spec
from banach.tools.experiments.plots import draw_lines
from banach.tools.experiments.runs import recording_failure, trained_in
from banach.training.checkpoints import differences

RESULTS = "comparison.json"
PLOT = "error-by-resolution.png"

_SCALES = (0.5, 0.75, 1, 1.5, 2)

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True)
class Run:
    """One method with one seed."""

    seed: int
    #: Learned or fitted.
    parameters: int
    training_seconds: float
    #: For each sample of a set, at the test data's own resolution, once compiled.
    inference_seconds: float
    scores: list[Score]


@final
@dataclass(frozen=True)
class Method:
    name: str
    runs: list[Run] = field(default_factory=list)
    #: Why a run failed, by its seed.
    failures: dict[int, str] = field(default_factory=dict)

    @property
    def errors(self) -> Floats:
        """Relative L² errors, by run and resolution."""
        return np.array([[each.relative_l2 for each in run.scores] for run in self.runs])


def compare(
    specs: Mapping[str, Spec],
    out: Folder,
    *,
    minutes: float = 1.0,
    seeds: int = 3,
    resolutions: Sequence[Shape] = (),
) -> list[Method]:
    """Train each named spec for `minutes` with each seed, and write the results and a plot.

    Runs that `out` already holds are continued or reused. One that fails is recorded as such.
    """
    folder, first = Path(out), next(iter(specs.values()))
    _check_same_problem(specs)
    shapes = _test_shapes(first, resolutions)
    methods = [Method(name) for name in specs]
    # Seed by seed, so that an unfinished comparison is still a fair one.
    for seed in range(seeds):
        for method in methods:
            _log.info("%s, seed %d", method.name, seed)
            spec = specs[method.name].with_training(minutes=minutes, epochs=None, seed=seed)
            with recording_failure(method.failures, seed):
                model = trained_in(folder / method.name / f"seed-{seed}", spec)
                method.runs.append(_measured(model, shapes.values()))
            write_atomically(
                folder / RESULTS, TypeAdapter(list[Method]).dump_json(methods, indent=2)
            )
    lines = {method.name: (list(shapes), method.errors) for method in methods if method.runs}
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    draw_lines(figure.add_subplot(xlabel="points on the first axis"), lines)
    write_atomically(folder / PLOT, png(figure))
    return methods


def _measured(model: Model, shapes: Iterable[Shape | None]) -> Run:
    return Run(
        seed=model.spec.training.seed,
        parameters=count_numbers(model.operator),
        training_seconds=model.metadata.training_seconds,
        scores=[score(model, shape) for shape in shapes],
        inference_seconds=_inference_seconds(model),
    )


def _inference_seconds(model: Model) -> float:
    pairs, times = model.spec.data.test_pairs(model.spec.problem, None), []
    with running_on(model.spec.hardware):
        for _ in range(3):
            started = time.perf_counter()
            apply_to_all(model.operator, pairs.inputs, pairs.outputs.mesh)
            times.append(time.perf_counter() - started)
    return min(times) / len(pairs)


def _check_same_problem(specs: Mapping[str, Spec]) -> None:
    (first, expected), *others = (
        (name, spec.model_dump(mode="json", include={"input", "output", "data"}))
        for name, spec in specs.items()
    )
    for name, found in others:
        if changes := list(differences(expected, found)):
            raise BanachError(
                f"expected the same data, but from {first} to {name}, {'; '.join(changes[:3])}",
                hint="--problem SPEC gives every method that spec's spaces and data",
            )


def _test_shapes(spec: Spec, resolutions: Sequence[Shape]) -> dict[int, tuple[int, ...] | None]:
    """The grids to score on, by their first size. Reading them shows a fault before training."""
    with spec.locating(), running_on(spec.hardware), under_key("data"):
        own = spec.data.test_pairs(spec.problem, None).outputs
        grids = [Grid.of(own.mesh.domain, resolution) for resolution in resolutions]
        if not grids and isinstance(spec.data, GeneratedSource):
            grids = [own.grid.scaled(scale) for scale in _SCALES]
        for grid in grids:
            spec.data.test_pairs(spec.problem, grid.shape)
    if not grids or not own.mesh.shape:
        return {(*own.mesh.shape, 1)[0]: None}
    return {shape[0]: shape for shape in sorted(grid.shape for grid in grids)}
