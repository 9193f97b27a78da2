"""Scores a model on data that neither training nor model selection saw."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import NDArray

from banach.components.registry import Registry
from banach.data.metrics import relative_errors
from banach.data.pairs import Functions, Pairs
from banach.errors import BanachError, under_key
from banach.models.hardware import running_on
from banach.models.operator import Operator, Shape
from banach.models.saving import Folder, Model, load_model
from banach.numerics.meshes import Floats, Grid


@final
@dataclass(frozen=True)
class Score:
    """Relative L² errors, with quadrature weights, on the test set at one resolution."""

    #: The mean over samples.
    relative_l2: float
    #: The same for always answering with the mean training output.
    mean_baseline: float
    median: float
    worst: float
    resolution: tuple[int, ...]
    samples: int
    #: Test pairs left out because they are also in the training data.
    seen_in_training: int
    #: Each channel's own error, where there are several. A small one hides in the joint error.
    by_channel: dict[str, float]


def evaluate(
    folder: Folder,
    overrides: Iterable[str] = (),
    *,
    resolution: Shape | None = None,
    registry: Registry | None = None,
) -> Score:
    """Score a saved model on its test data. Overrides may point `data` at other files."""
    return score(load_model(folder, overrides, registry=registry), resolution)


def score(model: Model, resolution: Shape | None = None) -> Score:
    spec = model.spec
    shape = None if resolution is None else Grid.of(spec.problem.output.domain, resolution).shape
    with spec.locating(), running_on(spec.hardware):
        with under_key("data"):
            pairs = spec.data.test_pairs(spec.problem, shape)
            seen = _seen(model, pairs)
        pairs = pairs[~seen]
        predicted = model.operator.apply_to_all(pairs.inputs, pairs.outputs.grid)
    errors = relative_errors(predicted, pairs.outputs)
    if not np.isfinite(errors).all():
        message = f"the prediction for test sample {np.isfinite(errors).argmin()} is not finite"
        raise BanachError(message, hint="check that the test data have the training data's units")
    baseline = relative_errors(model.mean_output.on(pairs.outputs.grid).values, pairs.outputs)
    return Score(
        relative_l2=float(errors.mean()),
        mean_baseline=float(baseline.mean()),
        median=float(np.median(errors)),
        worst=float(errors.max()),
        resolution=pairs.outputs.grid.shape,
        samples=len(pairs),
        seen_in_training=int(seen.sum()),
        by_channel=_by_channel(predicted, pairs.outputs, spec.output.channel_names),
    )


def _by_channel(predicted: Floats, truth: Functions, names: tuple[str, ...]) -> dict[str, float]:
    return {
        name: float(
            relative_errors(predicted[:, [i]], Functions(truth.values[:, [i]], truth.grid)).mean()
        )
        for i, name in enumerate(names if len(names) > 1 else ())
    }


def errors_on(operator: Operator, pairs: Pairs) -> Floats:
    """The operator's relative L² error on each pair."""
    return relative_errors(operator.apply_to_all(pairs.inputs, pairs.outputs.grid), pairs.outputs)


def _seen(model: Model, pairs: Pairs) -> NDArray[np.bool_]:
    """Which test pairs training saw, here or on a coarser grid that nests in theirs."""
    sampling = model.operator.sampling
    as_trained = Pairs(pairs.inputs.on(sampling.input), pairs.outputs.on(sampling.output))
    seen = np.isin(as_trained.fingerprints, model.seen)
    if seen.all():
        raise BanachError(
            f"all {len(pairs)} test pairs are also in the training data",
            hint="a score needs pairs that the model has not seen, such as `test: 0.2` holds out",
        )
    return seen
