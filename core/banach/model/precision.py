"""Takes double precision where single precision cannot hold the data."""

import logging

import numpy as np

from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.spec.model import Spec

#: Of a channel's mean. Single precision keeps about three digits of a variation this small.
_LEAST_DEVIATION = 1e-4

_log = logging.getLogger(__name__)


def with_enough_precision(spec: Spec, pairs: Pairs) -> Spec:
    """The spec, with `float64` if `pairs` need it. If it asks for less, that is refused."""
    reason = None if spec.hardware.dtype == "float64" else _why_double(spec, pairs)
    if reason is None:
        return spec
    if "precision" in spec.hardware.model_fields_set:
        raise BanachError(
            f"{spec.hardware.precision} cannot hold the data: {reason}",
            hint="set it to float64 or leave it out, or subtract the channel's mean",
            key=("hardware", "precision"),
        )
    _log.info("Training in float64, since %s.", reason)
    hardware = spec.hardware.model_copy(update={"precision": "float64"})
    return spec.model_copy(update={"hardware": hardware})


def _why_double(spec: Spec, pairs: Pairs) -> str | None:
    """Names a channel that varies too little for its size, as 101325 ± 1 Pa does."""
    for side, functions in (("input", pairs.inputs), ("output", pairs.outputs)):
        means, deviations = functions.channel_moments()
        lost = np.flatnonzero((deviations > 0) & (deviations < _LEAST_DEVIATION * abs(means)))
        if len(lost):
            name = getattr(spec.problem, side).channel_names[lost[0]]
            return f"the {side}'s {name!r} is {means[lost[0]]:.6g} ± {deviations[lost[0]]:.2g}"
    return None
