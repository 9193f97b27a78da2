"""The three stages of an operator: decoder(approximator(encoder(u)), query).

A stage is settings and type rules only. `build` imports the JAX code that does the work.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, final

from banach.components.base import Component
from banach.components.laws import Claim
from banach.components.sources import Problem
from banach.errors import BanachError
from banach.spaces.types import Field, Form, Type

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach.geometry.sampled import Sampling
    from banach.nn.modules import ApproximatorModule, DecoderModule, EncoderModule

STAGES = ("encoder", "approximator", "decoder")

_In = TypeVar("_In", bound=Type, covariant=True)
_Out = TypeVar("_Out", bound=Type, covariant=True)
_T = TypeVar("_T", bound=Type)


@final
@dataclass(frozen=True)
class Site(Generic[_In, _Out]):
    """All that a stage knows when it is built: its types, and the shape of the training data."""

    input: _In
    output: _Out
    problem: Problem
    sampling: "Sampling"


@final
@dataclass(frozen=True)
class Signature:
    """The gap that an approximator must bridge: from `input`, the encoder's, to `output`."""

    input: Type
    output: Type
    problem: Problem
    encoder: "Encoder"
    decoder: "Decoder"

    def require(self, expected: type[_T]) -> tuple[_T, _T]:
        """Both ends, which must be of the `expected` type."""
        if isinstance(self.input, expected) and isinstance(self.output, expected):
            return self.input, self.output
        raise self.mismatch(f"a {expected.__name__} on both sides")

    def require_same_mesh(self, *, scattered: bool = False) -> Field:
        """The input, where both ends must be fields on one grid or, if allowed, one point set."""
        source, target = self.require(Field)
        if (source.domain, source.layout) != (target.domain, target.layout):
            raise self.mismatch("fields on one domain")
        if source.layout != "grid" and not scattered:
            raise self.mismatch("fields on a grid")
        return source

    def mismatch(self, expected: str) -> BanachError:
        return BanachError(
            f"expected {expected}, but the encoder '{self.encoder.kind}' gives {self.input} "
            f"and the decoder '{self.decoder.kind}' needs {self.output}"
        )


@final
@dataclass(frozen=True)
class Recipe:
    """The training settings that suit an approximator, used where the spec is silent."""

    objective: str = "supervised"
    loss: str = "l2"
    optimizer: str = "adamw"
    #: Settings of that optimiser, which do not carry over to another.
    optimizer_settings: Mapping[str, Any] = field(default_factory=dict)
    learning_rate: float = 3e-3
    batch_size: int = 20
    epochs: int = 30
    #: Small sets get more epochs, so as to take at least this many steps.
    steps: int = 1500


class Stage(Component):
    #: Whether gradient descent changes the stage. If not, `fit` alone determines it.
    trainable: ClassVar[bool] = True

    def claims(self, site: Site[Any, Any]) -> Iterable[Claim]:
        """The laws that the stage obeys with these settings, beyond those that all must."""
        return ()

    def enlargements(self, site: Site[Any, Any]) -> Iterable[str]:
        """Overrides, best first, that `diagnose` may suggest if this stage is too small.

        By default, each whole-number setting doubled.
        """
        return [f"{self.role}.{name}={2 * value}" for name, value in self if type(value) is int]


class Encoder(Stage):
    """Turns the input function into what the approximator reads."""

    role = "encoder"
    #: The forms of input that it takes.
    forms: ClassVar[tuple[Form, ...]] = ("grid",)

    @abstractmethod
    def output_type(self, problem: Problem) -> Type:
        """The type made from `problem.input`. Raise a `BanachError` if there is none."""

    @abstractmethod
    def build(self, site: Site[Any, Any], key: "PRNGKeyArray") -> "EncoderModule": ...


class Approximator(Stage):
    """Maps the encoded input to what the decoder needs."""

    role = "approximator"
    recipe: ClassVar[Recipe] = Recipe()

    def enlargements(self, site: Site[Any, Any]) -> Iterable[str]:
        """A network on a field is as wide as its encoder makes it, so that comes first."""
        wider = (
            [f"encoder.width={2 * site.input.channels}"] if isinstance(site.input, Field) else []
        )
        return [*wider, *super().enlargements(site)]

    @abstractmethod
    def check(self, signature: Signature) -> None:
        """Raise a `BanachError` if this cannot join the two stages."""

    @abstractmethod
    def build(self, site: Site[Any, Any], key: "PRNGKeyArray") -> "ApproximatorModule": ...


class Decoder(Stage):
    """Evaluates the output function at any points."""

    role = "decoder"
    #: The forms of output that it can be trained on.
    forms: ClassVar[tuple[Form, ...]] = ("grid", "points")
    #: Whether the module has `encode`, which gives a closed-form fit its targets.
    invertible: ClassVar[bool] = False

    @abstractmethod
    def input_type(self, problem: Problem, encoded: Type) -> Type:
        """The type needed to make `problem.output`. Sizes may follow the `encoded` type."""

    @abstractmethod
    def build(self, site: Site[Any, Any], key: "PRNGKeyArray") -> "DecoderModule": ...
