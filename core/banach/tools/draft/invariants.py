"""Proposes the `step` section: what the training runs conserve, and what stays positive."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from banach.data.metrics import squared_errors
from banach.data.pairs import Pairs
from banach.data.trajectories import Trajectories
from banach.spaces.types import Field

#: A mean is conserved if in every run it moves by less than this share of the state's own change.
_DRIFT = 2e-3
#: A solver may take a positive channel below zero by this share of its standard deviation.
_UNDERSHOOT = 1e-3
#: Single precision leaves about this share of the largest value in a mean.
_ROUNDING = 2e-7


def proposed_step(pairs: Pairs, state: Field) -> tuple[dict[str, Any], list[str]]:
    """The `step` section that the training `pairs` support, and the notes that explain it."""
    runs = pairs.trajectories
    assert runs is not None
    summaries = [runs.run(index).summary for index in range(len(runs))]
    deviations = pairs.outputs.channel_moments()[1]
    least = np.min([each.least.min(axis=0) for each in summaries], axis=0)
    findings = {"positive": (deviations > 0) & (least >= -_UNDERSHOOT * deviations)}
    if not state.masked and state.form != "scalars":
        drifts = np.array([abs(each.mean - each.mean[0]).max(axis=0) for each in summaries])
        rounding = _ROUNDING * np.array([each.largest.max(axis=0) for each in summaries])
        changes = np.minimum(_changes(runs), deviations)
        is_kept = (drifts <= _DRIFT * changes + rounding).all(axis=0)
        # Where the state hardly changes, a constant mean shows nothing.
        findings["conserve"] = is_kept & (changes > 100 * rounding).any(axis=0)

    section, notes = {}, []
    sentences = {
        "conserve": "In every training run, the mean of {} stays as it was, so each step keeps it.",
        "positive": "No training run has a clearly negative value of {}, so no step gives one.",
    }
    for key, sentence in sentences.items():
        if key in findings and findings[key].any():
            names = [state.channel_names[index] for index in np.flatnonzero(findings[key])]
            section[key] = names if state.names or not findings[key].all() else True
            notes.append(sentence.format("the state" if section[key] is True else ", ".join(names)))
    if notes:
        notes.append("Remove what your physics does not promise.")
    return section, notes


def _changes(runs: Trajectories) -> NDArray[Any]:
    """How far each run gets from its first state in L², of shape (run, channel)."""
    start, longest = runs.state(0), int(runs.states.lengths.max())
    later = (runs.state(frame) for frame in (1, longest // 2, longest - 1))
    return np.asarray(np.sqrt(np.max([squared_errors(s.values, start) for s in later], axis=0)))
