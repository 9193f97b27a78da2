"""From a spec to its data and an untrained operator."""

from banach.data.arrays import check_range
from banach.errors import under_key
from banach.models.building import build
from banach.models.operator import Operator
from banach.numerics.meshes import Sampling
from banach.spec.model import Spec
from banach.training.phases import Lesson


def prepare(spec: Spec) -> tuple[Lesson, Operator]:
    with under_key("data"):
        pairs = spec.data.training_pairs(spec.problem)
        for functions in (pairs.inputs, pairs.outputs):
            check_range(functions, spec.hardware.precision)
    training, validation = pairs.split(spec.training.validation, seed=spec.training.seed)
    sampling = Sampling(len(training), pairs.inputs.grid, pairs.outputs.grid)
    return Lesson(spec, training, validation), build(spec, sampling)
