"""The role of a law. It imports no JAX, since every plugin's laws are loaded by `validate`."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from banach.components.base import Component
from banach.components.claims import Case

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from banach.tools.check.subjects import Subject


class Law(Component):
    """A property of a stage, an operator or a source, which `banach check` tests on examples.

    A stage may give a law settings when it claims it, so every setting needs a default.
    """

    role = "law"
    #: Whether every stage must obey the law, even a stage that does not claim it.
    universal: ClassVar[bool] = False
    #: Whether an operator obeys the law when all three of its stages do.
    composes: ClassVar[bool] = False

    def is_claimed(self, subject: "Subject") -> bool:
        """Whether the subject must obey this law."""
        if subject.is_operator:
            step = subject.module.step
            composes = self.composes and (step is None or step.is_linear)
            return composes and all(self.is_claimed(stage) for stage in subject.stages)
        if self.universal and subject.is_stage:
            return True
        return self.kind in subject.claims

    def strategies(self, subject: "Subject") -> "dict[str, SearchStrategy[Any]]":
        """How Hypothesis draws each entry of a case.

        By default, a case has the `seed` of a random input and its highest number of `waves`.
        Each new array shape is compiled anew, so draw shapes from a short list.
        """
        from hypothesis import strategies

        return {"seed": strategies.integers(0, 2**16), "waves": strategies.integers(1, 3)}

    @abstractmethod
    def verify(self, subject: "Subject", case: Case) -> None:
        """Test the law on one case. Import JAX inside this method.

        Raises:
            AssertionError: If the subject breaks the law, with a message that says how.
        """
