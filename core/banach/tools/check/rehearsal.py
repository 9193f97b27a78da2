"""The whole of training in miniature, on stand-in data."""

from banach.data.pairs import Pairs
from banach.geometry.grids import Floats
from banach.model.building import build, fit, sampling_of
from banach.operator.applying import apply_to_all
from banach.runtime.devices import running_on
from banach.spec.model import Spec
from banach.training import dry_run


def one_step(spec: Spec, pairs: Pairs) -> dict[str, Floats]:
    """Build and fit, then take a step of each phase or, with no weights, predict."""
    spec = spec.with_training(batch_size=1)
    with running_on(spec.hardware):
        operator = fit(build(spec, sampling_of(pairs)), pairs)
        results = dry_run.one_step(spec, operator, pairs)
        query = operator.sampling.output
        return results or {"the prediction": apply_to_all(operator, pairs.inputs[:1], query)}
