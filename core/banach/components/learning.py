"""The roles that decide how an operator learns: its loss, its optimiser and its objective."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, final

from banach.components.base import Component
from banach.components.derivatives import Derivatives
from banach.components.phases import Phase
from banach.components.ranges import SearchSpace
from banach.components.sources import Problem, Symmetry
from banach.components.stages import Approximator, Recipe
from banach.errors import BanachError, suggest
from banach.settings import NonNegative
from banach.spaces.types import Field

if TYPE_CHECKING:
    import optax
    from jaxtyping import Array, Float

    from banach.data.pairs import Pairs
    from banach.data.splits import Unsolved
    from banach.geometry.sampled import Sampled


class Loss(Component):
    """The norm in which training measures each output field's error, relative to its target."""

    role = "loss"

    weights: dict[str, NonNegative] = {}  # noqa: RUF012 (Pydantic copies it)
    """How much each output field counts, by name: `{pressure: 2}`. Any that is left out counts 1.
    A declared vector or tensor is one field."""

    def check(self, problem: Problem) -> None:
        """Raise a `BanachError` if the outputs have no such norm."""

    @abstractmethod
    def squared_norm(self, function: "Sampled") -> "Float[Array, '']":
        """‖function‖², summed over its channels. Missing values have zero `function.weights`."""

    def shares(self, space: Field) -> dict[str, float]:
        """Each of the space's fields by name, with its share of the loss. They sum to one."""
        names = [quantity.name for quantity in space.quantities]
        for name in self.weights:
            if name not in names:
                hint = suggest(name, names, "output's fields")
                raise BanachError(f"no output field {name!r}", hint=hint, key=("weights", name))
        weights = {name: self.weights.get(name, 1.0) for name in names}
        total = sum(weights.values())
        if not 0 < total < math.inf:
            raise BanachError("expected a positive, finite sum of weights", key=("weights",))
        return {name: weight / total for name, weight in weights.items()}


class Optimizer(Component):
    """A rule that turns gradients into steps."""

    role = "optimizer"

    def search_space(self, problem: Problem) -> SearchSpace:
        """The settings that `banach tune` varies, each with its range. By default, none."""
        return {}

    @abstractmethod
    def build(self, learning_rate: float) -> "optax.GradientTransformation":
        """The rule at its peak rate. The schedule then scales its steps."""


@final
@dataclass(frozen=True, kw_only=True)
class Task:
    """What an objective is given: the problem, its data and the spec's training settings.

    The test and calibration pairs are not here, so no objective can learn from them.

    Attributes:
        problem: The two spaces, and the source.
        approximator: The settings of the approximator that is trained.
        training: The pairs to learn from. There may be none, if there are `unsolved` inputs.
        validation: The pairs that choose the best epoch. There may be none.
        loss: The norm of the error, and each field's weight.
        optimizer: The spec's optimiser, with its schedule and any averaging.
        epochs: The spec's number of epochs, or else the approximator's.
        batch_size: The samples in each step.
        symmetries: Those to augment with. There are none if `training.augment` is off.
        seed: What every random choice should follow from.
        unsolved: Inputs whose outputs are not known, if the objective `takes_unsolved`.
        derivatives: How the equations' derivatives are taken, if the problem has equations.
    """

    problem: Problem
    approximator: Approximator
    training: "Pairs"
    validation: "Pairs"
    loss: Loss
    optimizer: "optax.GradientTransformation"
    epochs: int
    batch_size: int
    symmetries: tuple[Symmetry, ...]
    seed: int
    unsolved: "Unsolved | None" = None
    derivatives: Derivatives | None = None


class Objective(Component):
    """What training minimises: one or more phases, each with its data and its loss."""

    role = "objective"
    #: Whether it learns from inputs whose outputs are not known. The first installed objective
    #: that does is the default of a spec with equations.
    takes_unsolved: ClassVar[bool] = False

    @classmethod
    def recipe(cls, recipe: Recipe) -> Recipe:
        """The defaults of the `training` section with this objective, from the approximator's."""
        return recipe

    def check(self, problem: Problem, approximator: Approximator) -> None:
        """Raise a `BanachError` if this cannot train such an operator."""

    def steps_per_epoch(self, pairs: int, batch_size: int) -> int:
        """An epoch's length, from which the default number of epochs follows. One pass."""
        return math.ceil(pairs / batch_size)

    @abstractmethod
    def phases(self, task: Task) -> tuple[Phase, ...]:
        """The phases of gradient descent, which the trainer runs in order."""
