"""What an objective hands to the trainer: data, a way to draw batches from them, and a loss."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, final

from banach.components.stages import STAGES

if TYPE_CHECKING:
    import optax
    from jaxtyping import Array, Float, Int, PRNGKeyArray

    from banach.operator.operator import Operator


@final
@dataclass(frozen=True, kw_only=True)
class Draw:
    """How a step's batch is made from a phase's data.

    Every function here is traced by JAX, and depends only on its arguments. The batch is
    therefore a function of the step's number, which makes a resumed run equal an unbroken one.

    Attributes:
        rows: From the step's number, the indices of its samples, of shape (batch,). With None,
            each step takes every sample.
        transforms: Each takes one sample and a random key, and gives what the loss receives.
            It may augment the sample, or make a new one. With none, samples are used as they are.
        choose: From the step's number and the phase's progress (0 to 1), the index of the
            transform that the whole batch takes. The transforms may give different shapes.
            It is needed if there are several.
        seed: With the step's number and a sample's place in the batch, it decides the key.
    """

    rows: "Callable[[Int[Array, '']], Int[Array, ' batch']] | None" = None
    transforms: "tuple[Callable[[Any, PRNGKeyArray], Any], ...]" = ()
    choose: "Callable[[Int[Array, ''], Float[Array, '']], Int[Array, '']] | None" = None
    seed: int = 0

    def __post_init__(self) -> None:
        if len(self.transforms) > 1 and self.choose is None:
            raise ValueError("a draw with several transforms needs `choose`")


@final
@dataclass(frozen=True, kw_only=True)
class Phase:
    """One stretch of gradient descent. It says nothing of where or how it runs.

    Attributes:
        name: What progress bars and the history call it.
        epochs: How many epochs it lasts, unless `training.minutes` ends it.
        steps_per_epoch: The steps between two validations.
        data: `Pairs`, of which a sample is the tuple (input, target) of two `Sampled`. Or
            `Windows`, of which a sample is a `Window`. Or any tree of arrays whose first axis
            counts the samples.
        draw: How each step's batch is made from the data.
        loss: From the operator and one sample, named scalar terms. The mean over the batch of
            their sum is minimised, and the history logs each.
        optimizer: Its `update` is also given `progress`, from 0 to 1.
        validation: Held-out samples, in the same forms as `data`. With None, the last epoch is
            kept.
        validation_error: From the operator and one held-out sample, its error. The epoch with the
            least mean is kept.
        stages: The stages whose weights it trains, unless `training.frozen` names them.
        line_search: Whether the optimiser searches along a line, as L-BFGS does. Its `update` is
            then also given `value`, `grad` and `value_fn`.
    """

    name: str
    epochs: int
    steps_per_epoch: int
    data: Any
    draw: Draw = Draw()
    loss: "Callable[[Operator, Any], Mapping[str, Float[Array, '']]]"
    optimizer: "optax.GradientTransformation"
    validation: Any = None
    validation_error: "Callable[[Operator, Any], Float[Array, '']] | None" = None
    stages: tuple[str, ...] = STAGES
    line_search: bool = False

    def __post_init__(self) -> None:
        if self.validation is not None and self.validation_error is None:
            raise ValueError("a phase with `validation` needs `validation_error`")

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch
