"""Scores a model's rollouts of test runs, beside persistence and a linear model."""

from dataclasses import dataclass
from typing import final

import numpy as np

from banach.data.pairs import Pairs
from banach.data.trajectories import Trajectories
from banach.errors import BanachError
from banach.geometry.grids import Floats
from banach.model.datasets import splits_of
from banach.model.metadata import Metadata
from banach.model.rollouts.comparison import from_several_starts
from banach.model.rollouts.linear_model import LinearModel
from banach.model.rollouts.measures import Measures, measure
from banach.model.rollouts.results import CORRELATED, Drift, RolloutScore, StepScore
from banach.model.titles import channel_names
from banach.operator.operator import Operator
from banach.runtime.devices import running_on

#: The last part of a long run is rolled out from so many starts, or fewer if it is large.
_MOST_STARTS = 32
_MOST_VALUES = 2**25
#: Spectra are compared up to the wavenumber below which the truth has this share of its energy.
_ENERGY_SHARE = 0.999


@final
@dataclass(frozen=True)
class RolloutAssessment:
    """The scores of some rollouts, with what they were computed from."""

    score: RolloutScore
    by_step: list[StepScore]
    measures: Measures


def starts_of(pairs: Pairs) -> Trajectories:
    """The runs to roll out: those of the pairs or, after a split by time, their later parts too."""
    runs = pairs.trajectories
    assert runs is not None
    if not pairs.in_time:
        return runs
    count = min(_MOST_STARTS // len(runs), _MOST_VALUES // runs.size)
    return from_several_starts(runs, max(count, 1))[0]


def assess_rollouts(operator: Operator, metadata: Metadata, pairs: Pairs) -> RolloutAssessment:
    """Roll out the runs that `pairs` make up, none of which the model may have seen."""
    linear, no_linear = None, None
    try:
        linear = _linear_model(metadata, pairs)
    except BanachError as error:
        no_linear = error.message
    with metadata.spec.locating():
        measures = measure(operator, metadata, starts_of(pairs), linear)
    by_step = _by_step(measures)
    lost = next((each.step for each in by_step if each.correlation < CORRELATED), None)
    has_blown_up = measures.has_blown_up
    ratio, waves = _spectrum_ratio(measures.spectra)
    score = RolloutScore(
        rollouts=len(measures.runs),
        steps=len(by_step),
        time_step=measures.runs.time_step,
        relative_l2=float(measures.whole.mean()),
        ratio_to_trivial=measures.ratio_to_trivial,
        blow_ups=sorted((has_blown_up.argmax(axis=1) + 1)[has_blown_up.any(axis=1)].tolist()),
        correlation_lost=lost,
        linear_rank=None if linear is None else linear.rank,
        no_linear=no_linear,
        spectra={name: energies.tolist() for name, energies in measures.spectra.items()},
        spectrum_ratio=ratio,
        spectrum_waves=waves,
        drift=_drifts(operator, measures),
    )
    return RolloutAssessment(score, by_step, measures)


def _linear_model(metadata: Metadata, test: Pairs) -> LinearModel:
    spec = metadata.spec
    with spec.locating(), running_on(spec.hardware):
        splits = splits_of(metadata)
    training, validation = splits.training, splits.validation
    if not len(validation):
        training, validation = training.split(0.2, seed=spec.training.seed)
    fitted_on, chosen_on = training.trajectories, validation.trajectories
    if not (fitted_on and chosen_on and spec.problem.stepping):
        raise BanachError("there are no runs to choose its rank on")
    if not fitted_on.mesh.per_sample and fitted_on.mesh != test.outputs.mesh:
        raise BanachError("the test runs are not on the training mesh")
    return LinearModel.fitted(fitted_on, chosen_on, spec.problem.stepping)


def _by_step(measures: Measures) -> list[StepScore]:
    # A mean over rollouts of which one has blown up is infinite, and is left so.
    errors = {name: np.nanmean(each, axis=0).tolist() for name, each in measures.errors.items()}
    correlation = np.nanmean(measures.correlation, axis=0)
    return [
        StepScore(
            step=index + 1,
            relative_l2=error,
            persistence=errors["persistence"][index],
            linear=errors["linear model"][index] if "linear model" in errors else None,
            correlation=float(correlation[index]),
            rollouts=int(np.sum(measures.runs.steps > index)),
            blown_up=int(measures.has_blown_up[:, index].sum()),
        )
        for index, error in enumerate(errors["model"])
    ]


def _spectrum_ratio(spectra: dict[str, Floats]) -> tuple[float | None, int | None]:
    """The largest factor between the spectra where the truth has energy, and up to which wave."""
    if not spectra or not spectra["truth"][1:].any():
        return None, None
    truth, model = spectra["truth"][1:], spectra["model"][1:]
    waves = int(np.searchsorted(np.cumsum(truth), _ENERGY_SHARE * truth.sum())) + 1
    # Wavenumbers at which neither has energy to speak of agree.
    floor = (1 - _ENERGY_SHARE) * truth.sum() / len(truth)
    ratios = np.maximum(model, floor)[:waves] / np.maximum(truth, floor)[:waves]
    return float(np.maximum(ratios, 1 / ratios).max()), waves


def _drifts(operator: Operator, measures: Measures) -> dict[str, Drift]:
    if operator.output.form == "scalars":
        return {}
    truth, model = (np.nanmax(abs(measures.drifts[key]), axis=(0, 1)) for key in ("truth", "model"))
    names = channel_names(operator.output)
    return dict(zip(names, map(Drift, model.tolist(), truth.tolist()), strict=True))
