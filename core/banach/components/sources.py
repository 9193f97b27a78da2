"""Where samples come from, and what is known of the operator behind them."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, final

from banach.components.base import Choice, Component
from banach.spaces.types import Field

if TYPE_CHECKING:
    import numpy as np

    from banach.data.pairs import Functions, Pairs


@final
@dataclass(frozen=True)
class Problem:
    """The operator to learn: its two spaces, and the source of its samples."""

    input: Field
    output: Field
    source: "Source"

    @property
    def symmetries(self) -> tuple["Symmetry", ...]:
        """Those that the source knows, then those that the user declared."""
        return tuple(dict.fromkeys((*self.source.known_symmetries(), *self.source.symmetries)))


class Symmetry(Component):
    """A change of the input whose effect on the output is known."""

    role = "symmetry"

    def check(self, problem: Problem) -> None:
        """Raise a `BanachError` if the symmetry makes no sense for these spaces."""

    def homogeneous_axes(self, problem: Problem) -> tuple[str, ...]:
        """The axes along which the operator, given this symmetry, cannot depend on position."""
        return ()

    @abstractmethod
    def transform(self, pairs: "Pairs", rng: "np.random.Generator") -> "Pairs":
        """Move each pair by its own random element of the group, which may be the identity."""


class Source(Component):
    """Supplies pairs of functions. The test pairs are never among the training pairs."""

    role = "source"

    symmetries: tuple[Choice[Symmetry], ...] = ()
    """What you know of the operator, beyond what the source does. Used to augment."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        return ()

    def check(self, problem: Problem) -> None:
        """Raise a `BanachError` if the source cannot supply these spaces."""

    def solve(self, problem: Problem, inputs: "Functions") -> "Functions":
        """The outputs for given inputs. If a source has this, `check` tests its symmetries."""
        raise NotImplementedError

    def input_order(self) -> tuple[str, ...] | None:
        """The order of axes in the user's input arrays, if the spec states one."""
        return None

    def probe(self, problem: Problem, pairs: "Pairs") -> dict[str, float | str]:
        """Named findings about the problem and its training `pairs`, for `compile` to report."""
        return {}

    @abstractmethod
    def training_pairs(self, problem: Problem) -> "Pairs":
        """The pairs for training and validation."""

    @abstractmethod
    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> "Pairs":
        """The test pairs, with true outputs at `resolution` or else at the source's own."""
