"""The roles that decide how an operator learns."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from banach.components.base import Component
from banach.components.sources import Problem
from banach.components.stages import Approximator

if TYPE_CHECKING:
    import optax
    from jaxtyping import Array, Float

    from banach.geometry.sampled import Sampled
    from banach.training.phases import Lesson, Phase


class Loss(Component):
    """The norm in which training measures an error, relative to its target."""

    role = "loss"

    def check(self, problem: Problem) -> None:
        """Raise a `BanachError` if the outputs have no such norm."""

    @abstractmethod
    def squared_norm(self, function: "Sampled") -> "Float[Array, '']": ...


class Optimizer(Component):
    """A rule that turns gradients into steps."""

    role = "optimizer"

    @abstractmethod
    def build(self, learning_rate: float) -> "optax.GradientTransformation":
        """The rule at its peak rate. The schedule then scales its steps."""


class Objective(Component):
    """What training minimises: streams of samples, their losses and the stages they train."""

    role = "objective"

    def check(self, problem: Problem, approximator: Approximator) -> None:
        """Raise a `BanachError` if this cannot train such an operator."""

    @abstractmethod
    def phases(self, lesson: "Lesson") -> "tuple[Phase, ...]":
        """The phases of gradient descent, which the trainer runs in order."""
