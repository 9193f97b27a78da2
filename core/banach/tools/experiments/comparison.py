"""Trains several specs on the same data for the same time, and scores them side by side."""

import json
import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, final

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
from banach.model.reading import read_test_pairs, reading_once
from banach.model.saving import Folder
from banach.model.scores import Score
from banach.model.scoring import score
from banach.operator.applying import apply_to_all
from banach.runtime.devices import running_on
from banach.spec.files import check_not_read
from banach.spec.loading import load_spec
from banach.spec.model import Spec
from banach.tools.experiments.plots import draw_lines
from banach.tools.experiments.runs import check_experiment, recording_failure
from banach.training.identity import differences
from banach.training.run import train

RESULTS = "comparison.json"
PLOT = "error-by-resolution.png"

_SCALES = (0.5, 0.75, 1, 1.5, 2)

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True)
class ComparedRun:
    """One method with one seed.

    Attributes:
        seed: The training seed.
        parameters: How many numbers were learned or fitted.
        training_seconds: Fitting and descent, without compilation.
        inference_seconds: For each sample of a set, at the test data's own resolution.
        scores: One for each resolution.
    """

    seed: int
    parameters: int
    training_seconds: float
    inference_seconds: float
    scores: list[Score]


@final
@dataclass(frozen=True)
class ComparedMethod:
    """One spec's results.

    Attributes:
        name: What the spec is called.
        runs: Those that finished.
        failures: Why each other run failed, by its seed.
    """

    name: str
    runs: list[ComparedRun] = field(default_factory=list)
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
) -> list[ComparedMethod]:
    """Train each named spec for `minutes` with each seed, and write the results and a plot.

    Runs that `out` already holds are continued or reused. One that fails is recorded as such.

    Args:
        specs: By name, which is also their runs' folder. They must have the same spaces and data.
        out: The folder for the runs, `comparison.json` and `error-by-resolution.png`.
        minutes: Each run's time budget.
        seeds: The number of runs of each spec.
        resolutions: The grids to score on. By default, the test data's own and, for a generated
            source, four more.
    """
    folder = Path(out)
    _check_names(specs)
    check_experiment([folder / RESULTS, folder / PLOT], specs.values(), seeds)
    _check_same_problem(specs)
    timed = {name: spec.with_training(minutes=minutes, epochs=None) for name, spec in specs.items()}
    shapes = _test_shapes(next(iter(specs.values())), resolutions)
    methods = [ComparedMethod(name) for name in specs]
    # Seed by seed, so that an unfinished comparison is still a fair one.
    for seed in range(seeds):
        for method in methods:
            _log.info("%s, seed %d", method.name, seed)
            spec = timed[method.name].with_training(seed=seed)
            with recording_failure(method.failures, seed), reading_once():
                model = train(spec, folder / method.name / f"seed-{seed}", resume=True)
                method.runs.append(_measured(model, shapes.values()))
            write_atomically(
                folder / RESULTS, TypeAdapter(list[ComparedMethod]).dump_json(methods, indent=2)
            )
    lines = {method.name: (list(shapes), method.errors) for method in methods if method.runs}
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    draw_lines(figure.add_subplot(xlabel="points on the first axis"), lines)
    write_atomically(folder / PLOT, png(figure))
    return methods


def ranked(methods: Iterable[ComparedMethod]) -> list[tuple[int | None, ComparedMethod]]:
    """The methods that finished, from the least mean error, each with its rank.

    A method shares the rank of the one before it, unless their difference is over two standard
    errors of the seeds' scatter. With a single seed there are no ranks.
    """
    ordered = sorted((each for each in methods if each.runs), key=lambda each: each.errors.mean())
    if any(len(each.runs) < 2 for each in ordered):
        return [(None, each) for each in ordered]
    by_seed = [each.errors.mean(axis=1) for each in ordered]
    ranks = [1]
    for place, (better, worse) in enumerate(pairwise(by_seed), start=2):
        variance = sum(each.var(ddof=1) / len(each) for each in (better, worse))
        ranks.append(place if worse.mean() - better.mean() > 2 * variance**0.5 else ranks[-1])
    return list(zip(ranks, ordered, strict=False))


def load_specs(
    sources: Sequence[str], out: Path, problem: str | None, overrides: Iterable[str]
) -> dict[str, Spec]:
    """Specs to compare, each under the name of its file.

    Args:
        sources: Files or bundled names.
        out: Where the comparison will be written.
        problem: A spec whose spaces and data replace those of all.
        overrides: Each is `key.path=value`, for all.
    """
    changes = list(overrides)
    if problem is not None:
        shared = load_spec(problem)
        check_not_read([out / RESULTS, out / PLOT], shared.file)
        changes[:0] = [f"{key}={json.dumps(part)}" for key, part in _problem_of(shared).items()]
        if shared.physics is not None and not shared.data.obeys_physics:
            changes.insert(0, f"physics={shared.physics.model_dump_json()}")
    specs = {Path(source).stem: load_spec(source, changes) for source in sources}
    if len(specs) < len(sources):
        raise BanachError("two specs have the same name", hint="rename one of the files")
    return specs


def _measured(model: Model, shapes: Iterable[Shape | None]) -> ComparedRun:
    return ComparedRun(
        seed=model.spec.training.seed,
        parameters=count_numbers(model.operator),
        training_seconds=model.metadata.training_seconds,
        scores=[score(model.operator, model.metadata, shape) for shape in shapes],
        inference_seconds=_inference_seconds(model),
    )


def _inference_seconds(model: Model) -> float:
    times = []
    with running_on(model.spec.hardware):
        pairs = read_test_pairs(model.spec, None)
        # The least of a few times leaves out compilation.
        for _ in range(3):
            started = time.perf_counter()
            apply_to_all(model.operator, pairs.inputs, pairs.outputs.mesh)
            times.append(time.perf_counter() - started)
    return min(times) / len(pairs)


def _check_names(specs: Mapping[str, Spec]) -> None:
    if not specs:
        raise BanachError("expected a spec to train, found none")
    for name in specs:
        if name in ("", "..", RESULTS, PLOT) or Path(name).name != name:
            raise BanachError(f"expected a name that can be a folder's, found {name!r}")


def _problem_of(spec: Spec) -> dict[str, Any]:
    problem = spec.model_dump(mode="json", include={"input", "output", "data"})
    if spec.physics is not None and spec.data.obeys_physics:  # then it decides the data
        formulas = {"equations", "conditions", "constants", "definitions", "time"}
        problem["physics"] = spec.physics.model_dump(mode="json", include=formulas)
    return problem


def _check_same_problem(specs: Mapping[str, Spec]) -> None:
    first, *others = specs
    for name in others:
        changes = list(differences(_problem_of(specs[first]), _problem_of(specs[name])))
        if changes:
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
    if len({grid.shape[:1] for grid in grids}) < len({grid.shape for grid in grids}):
        message = "expected resolutions that differ on the first axis, which the plot shows"
        raise BanachError(message, place="--resolution")
    if not grids or not own.mesh.shape:
        return {own.mesh.shape[0] if own.mesh.shape else 1: None}
    return {shape[0]: shape for shape in sorted(grid.shape for grid in grids)}
