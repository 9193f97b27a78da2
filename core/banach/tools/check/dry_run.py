"""Training in miniature, to show that a spec can be trained at all."""

from banach.data.pairs import Pairs
from banach.geometry.grids import Floats
from banach.model.building import build, fit, sampling_of
from banach.operator.applying import apply_to_all
from banach.runtime.devices import running_on
from banach.spec.model import Spec
from banach.training.dry_run import one_step


def dry_run(spec: Spec, pairs: Pairs) -> dict[str, Floats]:
    """Build and fit the spec's operator in its own precision, and take one step of each phase.

    Returns:
        The losses and the new weights, under words that say which they are. If the operator has
        no weights to train, one prediction.
    """
    spec = spec.with_training(batch_size=1)
    with running_on(spec.hardware):
        operator = fit(build(spec, sampling_of(pairs)), pairs)
        results = one_step(spec, operator, pairs)
        if results:
            return results
        return {"the prediction": apply_to_all(operator, pairs.inputs[:1], pairs.outputs.mesh)}
