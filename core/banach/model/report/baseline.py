"""The simple method that a report compares a model with."""

from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.model.building import build, fit, sampling_of
from banach.model.datasets import split, training_pairs
from banach.model.scoring import errors_on
from banach.runtime.devices import running_on
from banach.spec.candidates import baseline_for
from banach.spec.loading import load_spec
from banach.spec.model import Spec


def baseline_error(spec: Spec, test: Pairs) -> float:
    """The relative L² error on `test` of the baseline, fitted in closed form to the same data."""
    with spec.locating(), running_on(spec.hardware):
        pairs = training_pairs(spec)
    if not len(pairs):
        raise BanachError("there are no solved pairs to fit it to")
    candidate = baseline_for(spec.problem, sampling_of(pairs), spec.registry)
    sections = spec.model_dump(mode="json", include={"input", "output", "physics", "data"})
    training = spec.training.model_dump(include={"seed", "calibration", "samples"})
    baseline = load_spec(
        sections | dict(candidate.sections) | {"training": training}, registry=spec.registry
    )
    with running_on(baseline.hardware):
        fitted_on = split(baseline, pairs).training
        operator = fit(build(baseline, sampling_of(fitted_on)), fitted_on)
        return float(errors_on(operator, test).mean())
