"""Executable properties, which `banach check` tests with Hypothesis."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from banach.components.base import Component

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from banach.tools.check.subjects import Subject

#: A law as a spec would name it: its kind, or a mapping of its kind and settings.
Claim: TypeAlias = str | Mapping[str, Any]
#: One drawn example, as plain data, so that a command can replay it.
Case: TypeAlias = Mapping[str, Any]


class Law(Component):
    """A property of a stage, an operator or a source. Every setting needs a default."""

    role = "law"
    #: Whether every stage must obey it, claimed or not.
    universal: ClassVar[bool] = False
    #: Whether an operator inherits it when all three of its stages claim it.
    composes: ClassVar[bool] = False

    def is_claimed(self, subject: "Subject") -> bool:
        if subject.stages:
            return self.composes and all(map(self.is_claimed, subject.stages))
        return self.kind in subject.claims or (self.universal and subject.is_stage)

    def strategies(self, subject: "Subject") -> "dict[str, SearchStrategy[Any]]":
        """How to draw each entry of a case. Each new shape compiles, so draw from few."""
        from hypothesis import strategies

        return {"seed": strategies.integers(0, 2**16), "waves": strategies.integers(1, 3)}

    @abstractmethod
    def verify(self, subject: "Subject", case: Case) -> None:
        """Raise an `AssertionError` if the subject breaks the law on this case."""
