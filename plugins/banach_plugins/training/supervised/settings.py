from typing import Annotated, Literal, final

from annotated_types import Ge, Le, MaxLen, MinLen

from banach import Approximator, BanachError, Objective
from banach.components import Phase, Problem, Task
from banach.settings import Count, Fraction, Positive


@final
class Supervised(Objective):
    """Trains all three stages on the mean of the output fields' relative errors.

    Each error is divided by its target's variation in space, so that neither a field's unit nor
    its offset matters.
    """

    kind = "supervised"

    points: Annotated[Count, Ge(16)] | Literal["all"] | None = None
    """The most scattered points of a sample that a step takes. Each step draws a new subset, with
    weights that keep every integral unbiased. Validation takes all points. By default 4096 for the
    attention networks, if the input and the output share their points, and otherwise `all`."""
    queries: Annotated[Count, Ge(16)] | Literal["all"] | None = None
    """The number of scattered points at which a step compares the output, while the input keeps
    all of its own. It applies where the two share their points. By default 64 for
    `anchored-tokens`, whose steps it makes several times cheaper, and otherwise `all`."""

    def check(self, problem: Problem, approximator: Approximator) -> None:
        layouts = (problem.input.layout, problem.output.layout)
        for key, count in (("points", self.points), ("queries", self.queries)):
            if isinstance(count, int) and "points" not in layouts:
                raise BanachError(
                    "only scattered points can be drawn from, and the data are on grids",
                    hint=f"leave `{key}` out, or use the objective coarse-to-fine",
                    key=(key,),
                )
        if isinstance(self.queries, int) and approximator.recipe.queries is None:
            raise BanachError(
                f"the approximator '{approximator.kind}' computes its output at all points at once",
                hint="leave `queries` out, or give `points` instead",
                key=("queries",),
            )

    def phases(self, task: Task) -> tuple[Phase, ...]:
        from banach_plugins.training.supervised.modules import supervised_phase

        return (supervised_phase(task, self.points, self.queries),)


class _Rescaling(Objective):
    def check(self, problem: Problem, approximator: Approximator) -> None:
        if "points" in (problem.input.layout, problem.output.layout):
            raise BanachError("only grids can be rescaled", hint="leave the objective out")
        if not approximator.trainable or approximator.recipe.objective != Supervised.kind:
            message = (
                f"the approximator '{approximator.kind}' does not descend on pairs of functions"
            )
            raise BanachError(message, hint="leave the objective out")


@final
class Multiresolution(_Rescaling):
    """The supervised loss, plus `weight` times the loss on the same pairs at another resolution.

    Each step draws one of the `scales`, and interpolates inputs and outputs alike. The step is
    compiled once for each scale.
    """

    kind = "multiresolution"

    weight: Positive | None = None
    """The factor on the resampled pairs' loss. By default it is the number of `scales`, so that the
    expected loss is the sum over all resolutions, as Ong, Shen and Yang (2022) train."""
    scales: Annotated[tuple[Annotated[Positive, Ge(1 / 64), Le(8)], ...], MinLen(1), MaxLen(8)] = (
        0.5,
        2.0,
    )
    """The other resolutions, as multiples of the data's."""

    def phases(self, task: Task) -> tuple[Phase, ...]:
        from banach_plugins.training.supervised.modules import multiresolution_phase

        return (multiresolution_phase(task, self.scales, self.weight or len(self.scales)),)


@final
class CoarseToFine(_Rescaling):
    """The supervised loss, on a coarser grid at first, where steps cost less.

    The optimiser and its schedule run on through the change of grid. It saves nothing below the
    grid that a stage works on, which for `fno` is four points to each mode.
    """

    kind = "coarse-to-fine"

    scale: Annotated[Fraction, Ge(1 / 64)] = 0.5
    """The coarse resolution, as a share of the data's."""
    share: Fraction = 0.6
    """The share of the run that is coarse."""
    low_pass: bool = False
    """Whether the inputs first lose the waves that the coarse grid cannot hold, on periodic axes.
    Those would otherwise alias, and act as noise. Set it for continuous inputs and small errors."""

    def check(self, problem: Problem, approximator: Approximator) -> None:
        super().check(problem, approximator)
        if self.low_pass and not any(axis.periodic for axis in problem.input.domain.axes):
            message = "expected an input with a periodic axis"
            raise BanachError(message, hint="leave it out", key=("low_pass",))

    def phases(self, task: Task) -> tuple[Phase, ...]:
        from banach_plugins.training.supervised.modules import coarse_to_fine_phase

        return (coarse_to_fine_phase(task, self.scale, self.share, low_pass=self.low_pass),)
