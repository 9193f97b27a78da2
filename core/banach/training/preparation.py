"""From a spec to its data and an untrained operator."""

from banach.components.sources import Source
from banach.components.stages import STAGES
from banach.data.pairs import Pairs
from banach.data.screening import check_range
from banach.errors import under_key
from banach.models.building import build
from banach.models.operator import Operator
from banach.numerics.meshes import Sampling
from banach.spec.model import Spec
from banach.training.phases import Lesson

#: A 90% interval needs nine calibration samples, which a smaller set cannot spare.
_LEAST_CALIBRATION, _LEAST_TO_SPARE = 9, 60


def prepare(spec: Spec) -> tuple[Lesson, Operator]:
    with under_key("data"):
        pairs = spec.data.training_pairs(spec.problem)
        for functions in (pairs.inputs, pairs.outputs):
            check_range(functions, spec.hardware.precision)
    return prepare_from(spec, pairs)


def prepare_from(spec: Spec, pairs: Pairs) -> tuple[Lesson, Operator]:
    settings, share = spec.training, 0.0
    makes_its_own = type(spec.data).calibration_pairs is not Source.calibration_pairs
    if settings.calibration and not makes_its_own and len(pairs) >= _LEAST_TO_SPARE:
        share = max(settings.calibration, _LEAST_CALIBRATION / len(pairs))
    pairs, calibration = pairs.split(share, seed=settings.seed + 1)
    # With no descent there is no epoch to choose.
    descends = any(getattr(spec, role).trainable for role in STAGES)
    training, validation = pairs.split(settings.validation * descends, seed=settings.seed)
    sampling = Sampling(len(training), pairs.inputs.mesh, pairs.outputs.mesh)
    return Lesson(spec, training, validation, calibration), build(spec, sampling)
