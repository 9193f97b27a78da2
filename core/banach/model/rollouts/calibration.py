"""Calibrates a band for each step of a rollout, on whole runs that training never saw."""

import numpy as np

from banach.data.trajectories import Windows
from banach.geometry.grids import Floats
from banach.model.intervals import STEP_LEVELS, conformal_bands
from banach.model.metadata import Metadata
from banach.model.rollouts.comparison import compare, from_several_starts, is_going
from banach.operator.operator import Operator

#: Each run is rolled out from its start, and from so many evenly spaced frames in all.
_STARTS = 4
_MOST_STEPS = 1000


def bands_by_step(operator: Operator, metadata: Metadata, steps: Windows) -> Floats:
    """Half-widths that hold a whole true state after each step, for each of the `STEP_LEVELS`.

    A system may be easier to predict early in a run than late, or the reverse. So a band is the
    wider of two: one for rollouts from the runs' starts, and one for rollouts from any of several
    frames, in which a run still counts as one sample. No band is narrower than the step before's.

    Returns:
        An array of shape (level, step, channel). It is infinite where too few runs are long
        enough, or too many of them blow up.
    """
    stretches = steps.joined()
    rollouts, parts = from_several_starts(stretches, _STARTS)
    # A run from which steps were left out is several stretches, and still one sample.
    origins = np.sort(steps.runs)[np.cumsum(stretches.steps) - 1][parts]
    longest = np.minimum(rollouts.states.lengths, rollouts.history + _MOST_STEPS)
    rollouts = rollouts.cut(0, longest)
    going = is_going(rollouts)
    errors = np.empty((*going.shape, operator.output.channels))
    for block in compare(operator, rollouts, metadata.state_limits()):
        errors[block.place] = block.largest_errors()

    is_first = np.diff(parts, prepend=-1) != 0
    bands = []
    for step, is_there in enumerate(going.T):
        each = [
            _at_levels(errors[chosen, step], metadata.output_scales, origins[chosen])
            for chosen in (is_there & is_first, is_there)
        ]
        bands.append(np.maximum(*each))
    return np.maximum.accumulate(np.stack(bands, axis=1), axis=1)


@np.errstate(invalid="ignore")  # a blow-up's infinity meets a constant channel's scale of zero
def _at_levels(errors: Floats, scales: Floats, runs: np.ndarray) -> Floats:
    levels, half_widths = conformal_bands(errors, scales, runs)
    unknown = np.full((1, len(scales)), np.inf)
    return np.asarray(
        np.concatenate([half_widths, unknown])[np.searchsorted(levels, STEP_LEVELS - 1e-9)]
    )
