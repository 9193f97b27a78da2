"""Trains one spec at several values of its settings, and fits how the error falls."""

import json
import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from banach.components.registry import Registry
from banach.data.noise import with_noise
from banach.data.splits import Splits
from banach.errors import BanachError
from banach.expressions import evaluate_constant
from banach.io.storage import write_atomically
from banach.model.complexity import complexity
from banach.model.datasets import split
from banach.model.manifest import digest
from banach.model.model import Model
from banach.model.pictures import png
from banach.model.reading import read_training_pairs, reading_once
from banach.model.saving import Folder
from banach.model.scoring import errors_on, score
from banach.runtime.devices import running_on
from banach.spec.loading import SpecLike, load_spec
from banach.spec.model import Spec
from banach.tools.experiments.forecasts import Study, SweepPoint, fit_study
from banach.tools.experiments.plots import study_figure
from banach.tools.experiments.rates import LEAST_VALUES
from banach.tools.experiments.runs import check_experiment, recording_failure
from banach.tools.folds import LEAST_PAIRS
from banach.training.identity import deciding_settings
from banach.training.run import train

RESULTS = "study.json"
PLOT = "study.png"

_TRAINING_SCORED = 200

_log = logging.getLogger(__name__)


def study(
    spec: SpecLike,
    vary: Mapping[str, Sequence[Any]],
    out: Folder,
    overrides: Iterable[str] = (),
    *,
    seeds: int = 3,
    target: float | None = None,
    by_parameters: bool = False,
    registry: Registry | None = None,
) -> Study:
    """Train `spec` with each seed at each value, and write the results and a plot.

    Runs that `out` already holds are continued or reused. One that fails is recorded as such.

    Args:
        spec: A YAML or JSON file, a bundled spec's name or a mapping.
        vary: The values of each key, such as `{"data.samples": [100, 200, 400]}`. Several keys
            move together, and the first is the cost.
        out: The folder for the runs, `study.json` and `study.png`.
        overrides: Each is `key.path=value`, for all runs.
        seeds: The number of runs at each value.
        target: An error whose cost is to be estimated.
        by_parameters: Count the cost in non-zero weights, not in the first key.
        registry: Where the components come from. By default, the installed plugins.
    """
    folder, overrides, settings = Path(out), list(overrides), _settings(vary)
    specs = [
        load_spec(spec, [*overrides, *_as_overrides(each)], registry=registry) for each in settings
    ]
    check_experiment([folder / RESULTS, folder / PLOT], specs, seeds)
    for setting in settings:
        setting.cost = _as_cost(next(iter(setting.values.values())))
    if target is not None:
        _check_target(target, settings, by_parameters=by_parameters)

    with reading_once():
        # Seed by seed, so that an unfinished study already spans the values.
        for repeat in range(seeds):
            for setting, each in zip(settings, specs, strict=True):
                _run(setting, each.with_training(seed=each.training.seed + repeat), folder)
    across = next(iter(vary))
    if by_parameters:
        across = "weights"
        for setting in settings:
            setting.cost = setting.weights or None
    result, curve = fit_study(across, settings, target)
    write_atomically(folder / RESULTS, TypeAdapter(Study).dump_json(result, indent=2))
    write_atomically(folder / PLOT, png(study_figure(result, curve)))
    return result


def _check_target(target: float, settings: list[SweepPoint], *, by_parameters: bool) -> None:
    if not 0 < target < math.inf:
        raise BanachError(f"expected an error above 0, found {target:g}", place="--target")
    costs = {setting.cost for setting in settings if setting.cost}
    if not by_parameters and len(costs) < LEAST_VALUES:
        raise BanachError(
            f"a target needs {LEAST_VALUES} or more positive numbers to extrapolate from",
            hint="vary a size, as in --vary training.samples=100,200,400,800",
        )


def _settings(vary: Mapping[str, Sequence[Any]]) -> list[SweepPoint]:
    counts = {len(values) for values in vary.values()}
    if len(counts) != 1 or 0 in counts:
        raise BanachError(
            f"expected the same number of values for each key, found {sorted(counts)}",
            hint="keys move together, as in --vary a=1,2 --vary b=8,16",
        )
    plain = ([v.item() if isinstance(v, np.generic) else v for v in each] for each in vary.values())
    rows = zip(*plain, strict=True)
    settings = [SweepPoint(dict(zip(vary, row, strict=True))) for row in rows]
    if len({setting.label for setting in settings}) < len(settings):
        raise BanachError("expected different values, found one twice", hint="--seeds repeats runs")
    return settings


def _as_overrides(setting: SweepPoint) -> list[str]:
    return [f"{key}={json.dumps(value, default=str)}" for key, value in setting.values.items()]


def _as_cost(value: Any) -> float | None:
    with suppress(BanachError):
        value = evaluate_constant(value) if isinstance(value, str) else value
    return float(value) if type(value) in (int, float) and value > 0 else None


def _run(setting: SweepPoint, spec: Spec, folder: Path) -> None:
    seed, text = spec.training.seed, " ".join(_as_overrides(setting))
    _log.info("%s, seed %d", text, seed)
    # Named after the whole spec, runs with other overrides share a folder and never clash.
    identity = [text, deciding_settings(spec.with_training(seed=0))]
    mark = digest(json.dumps(identity, sort_keys=True).encode())[:8]
    words = re.sub(r"[^A-Za-z0-9.]+", "-", text)[:60].strip("-.")
    with recording_failure(setting.failures, seed):
        model = train(spec, folder / f"{words}-{mark}" / f"seed-{seed}", resume=True)
        error = score(model.operator, model.metadata).relative_l2
        with running_on(model.spec.hardware):
            setting.weights = complexity(model.spec, model.operator).size
            splits = split(spec, read_training_pairs(spec))
            pairs = splits.training[:_TRAINING_SCORED]
            setting.training_errors[seed] = float(errors_on(model.operator, pairs).mean())
        setting.errors[seed] = error
        if len(splits.validation) or (not spec.descends and len(splits.training) > LEAST_PAIRS):
            setting.validation_errors[seed] = _validation_error(model, splits)


def _validation_error(model: Model, splits: Splits) -> float:
    """A closed form holds no pairs out, so it is fitted again without some."""
    held = splits.validation
    if not len(held):
        spec = model.spec.with_training(calibration=0, samples=None)
        kept, held = splits.training.split(0.2, seed=spec.training.seed)
        model = train(spec, data=with_noise(kept, model.spec.data.output_noise), quiet=True)
    with running_on(model.spec.hardware):
        return float(errors_on(model.operator, held).mean())
