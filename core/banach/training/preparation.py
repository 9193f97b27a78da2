"""From a spec to its data and an untrained operator."""

from banach.data.pairs import Pairs
from banach.geometry.sampled import Sampling
from banach.model.building import build
from banach.model.datasets import split, training_pairs, with_labels
from banach.operator.operator import Operator
from banach.spec.model import Spec
from banach.training.phases import Lesson


def prepare(spec: Spec, pairs: Pairs | None = None) -> tuple[Lesson, Operator]:
    """Split `pairs`, by default the source's, and build an operator for them."""
    pairs = training_pairs(spec) if pairs is None else pairs
    spec = with_labels(spec, pairs)
    splits = split(spec, pairs)
    training = splits.training
    sampling = Sampling(len(training), training.inputs.common_mesh, training.outputs.common_mesh)
    lesson = Lesson(spec, training, splits.validation, splits.calibration, splits.fitting)
    return lesson, build(spec, sampling)
