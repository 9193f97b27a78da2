"""Learns, once training has ended, how far a model can be trusted."""

import logging

import numpy as np

from banach.data.splits import Splits
from banach.errors import RefusalError
from banach.geometry.grids import Floats
from banach.model.datasets import calibration_pairs
from banach.model.scoring import residuals_on
from banach.model.trust import Trust
from banach.operator.operator import Operator
from banach.training.phases import Lesson

_log = logging.getLogger(__name__)


def learn_trust(operator: Operator, lesson: Lesson, *, intervals: bool) -> Trust:
    spec, pairs = lesson.spec, lesson.calibration
    errors: list[Floats] = [np.empty((0, spec.problem.output.channels))]
    try:
        if intervals and spec.training.calibration:
            pairs = calibration_pairs(spec, Splits(lesson.training, lesson.validation, pairs))
            errors += [chunk.summary.largest for chunk in residuals_on(operator, pairs)]
    except RefusalError as refusal:
        _log.warning("The model has no prediction intervals, since in calibration %s", refusal)
    held_out = [lesson.validation.inputs, pairs.inputs]
    scales = lesson.training.outputs.channel_moments()[1]
    return Trust.learnt(lesson.training.inputs, held_out, scales, np.concatenate(errors))
