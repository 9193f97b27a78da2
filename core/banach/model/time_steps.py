"""Builds the step that a spec declares, and checks its declarations against the data."""

import numpy as np

from banach.data.pairs import Pairs
from banach.errors import BanachError
from banach.operator.time_step import TimeStep
from banach.spec.model import Spec
from banach.spec.step import Step

#: In a channel's standard deviations: how far a solver's error may move a conserved mean in a run.
MOST_DRIFT = 0.02
#: In the same units: how far it may take a positive channel below zero.
MOST_UNDERSHOOT = 0.01


def step_settings(spec: Spec) -> Step | None:
    """The `step` section with its defaults, or None if the data are no trajectories."""
    return None if spec.problem.stepping is None else spec.step or Step()


def time_step_of(spec: Spec) -> TimeStep | None:
    """The operator's last part, or None if the stages give its output as it is."""
    settings, problem = step_settings(spec), spec.problem
    if settings is None or problem.stepping is None:
        return None
    conserved, positive = (settings.flags(key, problem.output) for key in ("conserve", "positive"))
    if not (settings.increment or any(conserved) or any(positive)):
        return None
    return TimeStep(problem.stepping, settings.increment, conserved, positive)


def check_declarations(spec: Spec, pairs: Pairs) -> None:
    """Refuse to conserve a channel whose mean changes in the data, or to cut off a negative one."""
    step, state = time_step_of(spec), spec.problem.output
    if step is None or not len(pairs):
        return
    summary, deviations = pairs.outputs.summary, pairs.outputs.channel_moments()[1]
    rounding = 1e-6 * summary.largest.max(axis=0)
    for channel in np.flatnonzero(step.positive):
        least = summary.least[:, channel].min()
        if least < -MOST_UNDERSHOOT * deviations[channel] - rounding[channel]:
            raise BanachError(
                f"{state.channel_names[channel]!r} falls to {least:.3g} in the training data",
                hint="declare only channels that are never negative",
                key=("step", "positive"),
            )
    changes = summary.mean - pairs.inputs.summary.mean[:, step.stepping.last_state(state.channels)]
    runs = np.arange(len(pairs)) if pairs.steps is None else pairs.steps.runs
    by_run = np.split(changes, np.flatnonzero(np.diff(runs)) + 1)
    drifts = np.max([abs(each.cumsum(axis=0)).max(axis=0) for each in by_run], axis=0)
    for channel in np.flatnonzero(step.conserved):
        if drifts[channel] > MOST_DRIFT * deviations[channel] + rounding[channel]:
            raise BanachError(
                f"the mean of {state.channel_names[channel]!r} changes by {drifts[channel]:.3g} "
                f"within a training run, and its standard deviation is {deviations[channel]:.3g}",
                hint="declare only channels that have no source and no flux through the boundary",
                key=("step", "conserve"),
            )
