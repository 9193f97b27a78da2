"""Steps a state forward in time, by feeding each output back as the next input."""

from collections.abc import Iterator

import numpy as np

from banach.data.functions import Functions
from banach.errors import BanachError
from banach.operator.applying import apply_to_all
from banach.operator.operator import Operator


def rollout(operator: Operator, start: Functions, steps: int) -> Iterator[Functions]:
    """The states after 1, 2, ... `steps` steps, on the mesh of `start`.

    Values that are missing at the start stay missing. If a state is not finite the rollout has
    blown up, and it ends before that state.
    """
    if operator.input != operator.output:
        raise BanachError(
            "a rollout needs an operator from a space to itself", hint="leave out the steps"
        )
    state = start.loaded()
    missing = np.isnan(state.values)
    for _ in range(steps):
        outputs = apply_to_all(operator, state, state.mesh)
        if not (np.isfinite(outputs) | missing).all():
            return
        state = state.with_values(np.where(missing, np.nan, outputs))
        yield state
