"""The tests of the laws about training a whole operator."""

import numpy as np

from banach.components import Case
from banach.testing import Subject, one_step, synthetic_pairs


def check_training_step(subject: Subject, case: Case) -> None:
    pairs = synthetic_pairs(subject.spec, uneven=case["uneven"])
    for name, result in one_step(subject.spec, pairs).items():
        assert np.isfinite(result).all(), f"{name} is not finite"
