"""Settings of the objective for trajectories."""

from typing import Annotated, Literal, final

from annotated_types import Ge, Le

from banach import Approximator, BanachError, Objective
from banach.components import Phase, Problem, Task
from banach.settings import Count, Fraction, NonNegative

_Steps = Annotated[Count, Le(1000)]


@final
class Unrolled(Objective):
    """Trains a time step on the mean relative error of several successive steps.

    Each step starts from the prediction of the step before it, so the model meets its own errors
    in training, as it will in a rollout. The epoch that is kept is the one with the least rollout
    error on the validation runs. This is the default objective for trajectories.
    """

    kind = "unrolled"

    steps: _Steps | None = None
    """The steps in each training rollout. By default 4, or as many as the shortest run has."""
    single: Fraction = 0.7
    """The share of training, at its start, that takes single steps. They cost less, and a model
    that is still poor learns little from its own predictions."""
    pushforward: bool = False
    """Whether only the first and the last step are trained, with no gradient through the steps
    between them (Brandstetter et al., 2022). Long rollouts then cost much less."""
    noise: NonNegative = 2.0
    """The most Gaussian noise on a starting state, as a multiple of its channel's typical change in
    one step. Each rollout draws its level between this and a thousandth of it, evenly on a log
    scale. Noise teaches the model to damp patterns that the data never hold, which would otherwise
    be free to grow."""
    rematerialise: bool = False
    """Whether the gradient computes each step again, so that memory holds only one. Training does
    this by itself if memory is short."""
    validation_steps: _Steps = 20
    """The steps in each validation rollout, as far as the validation runs reach."""
    points: Annotated[Count, Ge(16)] | Literal["all"] | None = None
    """The most points of a mesh that a training rollout takes, as for `supervised`."""

    def check(self, problem: Problem, approximator: Approximator) -> None:
        if problem.stepping is None:
            raise BanachError(
                "only a model of trajectories can be unrolled",
                hint="leave the objective out, or give the data as `kind: trajectories`",
            )
        if problem.source.output_noise:
            raise BanachError(
                "`data.output_noise` changes only single pairs, and rollouts would not see it",
                hint="use the objective supervised, or this objective's `noise`",
            )
        if isinstance(self.points, int) and problem.input.layout != "points":
            raise BanachError(
                "only scattered points can be drawn from, and the data are on a grid",
                hint="leave `points` out",
                key=("points",),
            )

    def phases(self, task: Task) -> tuple[Phase, ...]:
        from banach_plugins.training.unrolled.modules import unrolled_phase

        phase = unrolled_phase(
            task,
            steps=self.steps,
            single=self.single,
            pushforward=self.pushforward,
            noise=self.noise,
            rematerialise=self.rematerialise,
            validation_steps=self.validation_steps,
            points=self.points,
        )
        return (phase,)
