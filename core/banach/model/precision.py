"""Takes double precision where single precision cannot hold the data."""

import logging

import numpy as np

from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.nn.layers import normalising_moments
from banach.spec.model import Spec

#: Of a channel's mean. Single precision keeps about three digits of a variation this small.
_LEAST_DEVIATION = 1e-4
#: Single precision spans 1e-38 to 1e38. These leave room for outliers and for small errors.
_SMALLEST = 1e-30
_LARGEST = 1e30
#: Of a state's size. Single precision keeps about two digits of a step's change this small.
_LEAST_CHANGE = 1e-5
#: In the same units: a change that is only the rounding of double precision.
_ROUNDING = 1e-13
#: The changes are measured on so many pairs, or on fewer if they hold more than so many values.
_SAMPLES, _VALUES = 200, 2**22

_log = logging.getLogger(__name__)


def with_enough_precision(spec: Spec, pairs: Pairs) -> Spec:
    """The spec, with `float64` if `pairs` need it. If it asks for less, that is refused."""
    reason = None if spec.hardware.dtype == "float64" else _why_double(spec, pairs)
    if reason is None:
        return spec
    if "precision" in spec.hardware.model_fields_set:
        raise BanachError(
            f"{spec.hardware.precision} cannot hold the data: {reason}",
            hint="set it to float64 or leave it out, or centre and rescale the channel",
            key=("hardware", "precision"),
        )
    _log.info("Training in float64, since %s.", reason)
    hardware = spec.hardware.model_copy(update={"precision": "float64"})
    return spec.model_copy(update={"hardware": hardware})


def _why_double(spec: Spec, pairs: Pairs) -> str | None:
    """Names a channel that is too large or too small, or that varies too little for its size."""
    for side, functions in (("input", pairs.inputs), ("output", pairs.outputs)):
        names = getattr(spec.problem, side).channel_names
        for name, mean, deviation in zip(names, *normalising_moments(functions), strict=True):
            size = max(abs(mean), deviation)
            is_out_of_range = size > 0 and not _SMALLEST < size < _LARGEST
            if is_out_of_range or 0 < deviation < _LEAST_DEVIATION * abs(mean):
                return f"the {side}'s {name!r} is {mean:.6g} ± {deviation:.2g}"
    return _why_double_for_steps(spec, pairs)


def _why_double_for_steps(spec: Spec, pairs: Pairs) -> str | None:
    """Names a channel whose change in one step would be lost in the rounding of its value."""
    stepping, state = spec.problem.stepping, spec.problem.output
    if stepping is None or not len(pairs):
        return None
    some = pairs.sample(_SAMPLES, _VALUES)
    if some.outputs.values.dtype != np.float64:
        return None  # the data themselves hold no more
    present = some.inputs.values[:, stepping.last_state(state.channels)]
    changes = some.outputs.with_values(np.nan_to_num(some.outputs.values - present))
    sizes = (np.sqrt(each.summary.mean_square.mean(axis=0)) for each in (some.outputs, changes))
    for name, size, change in zip(state.channel_names, *sizes, strict=True):
        if _ROUNDING * size < change < _LEAST_CHANGE * size:
            return f"{name!r} is of size {size:.3g}, and changes by only {change:.2g} in a step"
    return None
