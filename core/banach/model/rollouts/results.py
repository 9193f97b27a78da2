"""The results of scoring a model's rollouts."""

from dataclasses import dataclass
from typing import final

#: Below this correlation with the truth, a forecast is taken to be lost.
CORRELATED = 0.8


@final
@dataclass(frozen=True)
class StepScore:
    """The errors of the rollouts after some steps.

    Attributes:
        step: The number of steps from the last given state.
        relative_l2: The mean over rollouts and fields. It is infinite once any has blown up.
        persistence: The same for always answering with the last given state.
        linear: The same for the linear model, if one could be fitted.
        correlation: The mean correlation of the predicted and the true departure from the mean
            training state. A rollout that has blown up counts as zero.
        rollouts: How many rollouts have a true state at this step.
        blown_up: How many of those have blown up.
    """

    step: int
    relative_l2: float
    persistence: float
    linear: float | None
    correlation: float
    rollouts: int
    blown_up: int


@final
@dataclass(frozen=True)
class Drift:
    """The largest change of a channel's mean over space within any rollout, in its own unit."""

    model: float
    truth: float


@final
@dataclass(frozen=True)
class RolloutScore:
    """What the rollouts of the test trajectories show as a whole.

    Attributes:
        rollouts: Their number. After a split by time, one trajectory gives several.
        steps: The steps of the longest.
        time_step: The time between two states, if it is known. For uneven times, its mean.
        relative_l2: Each rollout's error under one norm over all its steps, then the mean.
        ratio_to_trivial: The absolute error over that of the better trivial answer: the last
            given state, or the mean training state. No unit or offset changes it.
        blow_ups: For each rollout that blew up, the step at which it did.
        correlation_lost: The first step whose correlation is under 0.8, if there is one.
        linear_rank: The linear model's rank, if one could be fitted.
        no_linear: Otherwise, why not.
        spectra: For the `truth` and the `model`, the energy at 0, 1, 2... waves across the domain,
            in the later half of each rollout. It is empty on a mesh, and after a blow-up.
        spectrum_ratio: The largest factor between those two, from 1 to `spectrum_waves` waves.
        spectrum_waves: Up to this number of waves, the truth has 99.9% of its energy.
        drift: For each channel of a field, how far its mean moves.
    """

    rollouts: int
    steps: int
    time_step: float | None
    relative_l2: float
    ratio_to_trivial: float
    blow_ups: list[int]
    correlation_lost: int | None
    linear_rank: int | None
    no_linear: str | None
    spectra: dict[str, list[float]]
    spectrum_ratio: float | None
    spectrum_waves: int | None
    drift: dict[str, Drift]

    def findings(self) -> list[str]:
        """The figures as sentences, with any blow-up first."""
        if self.blow_ups:
            count, first = len(self.blow_ups), self.blow_ups[0]
            sentences = [f"{count} of {self.rollouts} rollouts BLEW UP, the first at step {first}."]
        else:
            sentences = [
                f"None of the {self.rollouts} rollouts blew up in {self.steps} steps.",
                f"Their error over all steps is {self.relative_l2:.3g}. Its ratio to the better of "
                f"the first and the mean state's is {self.ratio_to_trivial:.2g}.",
            ]
        if self.correlation_lost is None:
            sentences.append(f"The correlation with the truth stays above {CORRELATED}.")
        else:
            when = f"step {self.correlation_lost}"
            if self.time_step is not None:
                when += f", a time of {self.correlation_lost * self.time_step:.3g}"
            sentences.append(f"The correlation with the truth falls below {CORRELATED} at {when}.")
        if self.spectrum_ratio is not None:
            sentences.append(
                f"The energy spectrum is within a factor of {self.spectrum_ratio:.3g} of the "
                f"truth's, up to {self.spectrum_waves} waves across the domain."
            )
        if not self.blow_ups:
            sentences += [
                f"The mean of {name} drifts by up to {drift.model:.2g}, and in the truth by "
                f"{drift.truth:.2g}."
                for name, drift in self.drift.items()
            ]
        if self.linear_rank is None:
            return [*sentences, f"There is no linear model to compare with: {self.no_linear}."]
        return [*sentences, f"The linear model has the rank {self.linear_rank}."]


def step_table(steps: list[StepScore]) -> tuple[list[str], list[list[object]]]:
    """The headings and the rows of a table of steps 1, 2, 5, 10, 20... and the last."""
    headings = [
        "step",
        "relative L2",
        "first state kept",
        "linear model",
        "correlation",
        "rollouts",
    ]
    rows: list[list[object]] = []
    for each in steps:
        if str(each.step).rstrip("0") in ("1", "2", "5") or each is steps[-1]:
            error = f"{each.blown_up} blew up" if each.blown_up else each.relative_l2
            linear = "-" if each.linear is None else each.linear
            rows.append(
                [each.step, error, each.persistence, linear, each.correlation, each.rollouts]
            )
    return headings, rows
