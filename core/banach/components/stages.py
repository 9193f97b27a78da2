"""The three stages of an operator: decoder(approximator(encoder(u)), query).

A stage holds only settings and type rules, so a spec can be checked without JAX. Its `build`
method imports and makes the Equinox module that does the work.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, final

from banach.components.base import Component
from banach.components.claims import Claim
from banach.components.ranges import SearchSpace
from banach.components.sources import Problem
from banach.errors import BanachError
from banach.spaces.types import Field, Form, Type

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach.geometry.sampled import Sampling
    from banach.nn.modules import ApproximatorModule, DecoderModule, EncoderModule
    from banach.operator.operator import Predictor

STAGES = ("encoder", "approximator", "decoder")

_In = TypeVar("_In", bound=Type, covariant=True)
_Out = TypeVar("_Out", bound=Type, covariant=True)
_T = TypeVar("_T", bound=Type)


@final
@dataclass(frozen=True)
class Site(Generic[_In, _Out]):
    """A stage's place in an operator, which is all that it knows when it is built.

    Attributes:
        input: The type that the stage reads.
        output: The type that it must give.
        problem: The operator's two spaces, and its source of data.
        sampling: The number of training pairs, and their meshes.
    """

    input: _In
    output: _Out
    problem: Problem
    sampling: "Sampling"


@final
@dataclass(frozen=True)
class Signature:
    """The two types that an approximator must join.

    Attributes:
        input: The type that the encoder gives.
        output: The type that the decoder needs.
        problem: The operator's two spaces, and its source of data.
        encoder: The stage before the approximator.
        decoder: The stage after it.
    """

    input: Type
    output: Type
    problem: Problem
    encoder: "Encoder"
    decoder: "Decoder"

    def require(self, expected: type[_T]) -> tuple[_T, _T]:
        """Return the input and output types, or raise unless both are of the `expected` class."""
        if isinstance(self.input, expected) and isinstance(self.output, expected):
            return self.input, self.output
        raise self.mismatch(f"a {expected.__name__} on both sides")

    def require_same_mesh(self, *, scattered: bool = False) -> Field:
        """Return the input type, or raise unless both types are fields on the same mesh.

        Args:
            scattered: Whether the mesh may be a point set. Otherwise it must be a grid.
        """
        source, target = self.require(Field)
        if source.domain != target.domain or source.layout != target.layout:
            raise self.mismatch("fields on one domain")
        if source.layout != "grid" and not scattered:
            raise self.mismatch("fields on a grid")
        return source

    def mismatch(self, expected: str) -> BanachError:
        """An error to raise, which says what was `expected` and what the two types are."""
        return BanachError(
            f"expected {expected}, but the encoder '{self.encoder.kind}' gives {self.input} "
            f"and the decoder '{self.decoder.kind}' needs {self.output}"
        )


@final
@dataclass(frozen=True)
class Recipe:
    """The training settings that suit an approximator. They apply where the spec gives none.

    Attributes:
        objective: The kind of objective.
        step_objective: The kind of objective if the data are trajectories.
        loss: The kind of loss.
        optimizer: The kind of optimiser.
        optimizer_settings: Settings of that optimiser. They do not apply to another one.
        learning_rate: The peak learning rate.
        batch_size: The number of samples in each step.
        epochs: The number of passes over the training split.
        steps: The least number of steps. A small set gets more epochs to reach it.
        points: The most points of a sample that a step takes, where the input and the output share
            a point set. Give it only if the approximator obeys the law `remeshing`.
        queries: The number of points at which a step asks for the output, in the same case. Give
            it only if the module's `at_points` costs much less than a whole call.
    """

    objective: str = "supervised"
    loss: str = "l2"
    optimizer: str = "adamw"
    optimizer_settings: Mapping[str, Any] = field(default_factory=dict)
    learning_rate: float = 3e-3
    batch_size: int = 20
    epochs: int = 30
    steps: int = 1500
    points: int | None = None
    step_objective: str = "unrolled"
    queries: int | None = None


@final
@dataclass(frozen=True)
class Candidate:
    """A method that `banach init` may try on a user's data.

    Attributes:
        name: What the table of results calls it.
        sections: Its part of a spec: `encoder`, `approximator`, `decoder` and, if it needs
            them, `hardware` and `training`.
        cost: Candidates are tried from the cheapest to the dearest. As a guide, a closed-form
            fit is below 10, a network on vectors is 10, and a network on fields is 100.
        is_baseline: Whether it is the simple method that the others must beat. Reports compare
            a model with it too.
        instead_of: The name of another candidate. This one is tried only if that one's types
            do not fit the problem.
        is_preferred: Whether it is chosen unless a closed form is nearly exact. That suits a
            network which does best with full training, and which is too slow for a trial.
        note: What the drafted spec should say, if it is chosen.
    """

    name: str
    sections: Mapping[str, Any]
    _: KW_ONLY
    cost: int = 100
    is_baseline: bool = False
    instead_of: str | None = None
    is_preferred: bool = False
    note: str = ""


class Stage(Component):
    """What encoders, approximators and decoders have in common."""

    #: Whether gradient descent changes the stage. If not, its module's `fit` alone determines it.
    trainable: ClassVar[bool] = True
    #: Whether the stage needs values in their physical units, as one that solves an equation does.
    #: An operator with such a stage is not held to the `units` law.
    physical_units: ClassVar[bool] = False
    #: Whether the source's settings say what the stage computes, as an equation that it solves
    #: does. A saved model with such a stage follows overrides of `data`.
    reads_source: ClassVar[bool] = False
    #: Whether the stage works node by node on the topology of `Sampling.nodes`, and refuses any
    #: other mesh. Its laws are then tested on those nodes alone.
    by_node: ClassVar[bool] = False

    @classmethod
    def from_format_1(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that rebuild a module which was saved in format 1 with these `settings`."""
        return dict(settings)

    def resolved(self, site: Site[Any, Any]) -> Self:
        """These settings, with each default that depends on the problem or the data written out.

        A model saves the result, so that it builds the same module if it is later pointed at
        other data. The result must build the same module as `self`, and resolve to itself.
        """
        return self

    def fit_memory(self, site: Site[Any, Any]) -> int:
        """About how many bytes the module's `fit` needs on the host, if that can be a lot.

        Training is refused at once if the machine has too little.
        """
        return 0

    def claims(self, site: Site[Any, Any]) -> Iterable[Claim]:
        """The laws that the stage obeys with these settings, beyond those that all stages must."""
        return ()

    def predictor(self, site: Site[Any, Any]) -> "Predictor | None":
        """What answers in the operator's place, with further results and notes. By default, none.

        If several stages have one, the first is used.
        """
        return None

    def search_space(self, problem: Problem) -> SearchSpace:
        """The settings that `banach tune` varies, each with its range. By default, none."""
        return {}

    def enlargements(self, site: Site[Any, Any]) -> Iterable[str]:
        """Overrides that `diagnose` may suggest if this stage is too small, the best first.

        Each has the form `key.path=value`. By default, each whole-number setting is doubled.
        """
        return [f"{self.role}.{name}={2 * value}" for name, value in self if type(value) is int]


class Encoder(Stage):
    """Turns the input function into what the approximator reads."""

    role = "encoder"
    #: The forms of input that it takes.
    forms: ClassVar[tuple[Form, ...]] = ("grid",)

    def example_scale(self, problem: Problem) -> float:
        """The size of the random inputs that `banach check` tries.

        Only an encoder that works in physical units, and takes no large inputs, need change it.
        """
        return 1.0

    @abstractmethod
    def output_type(self, problem: Problem) -> Type:
        """The type made from `problem.input`. Raise a `BanachError` if there is none."""

    @abstractmethod
    def build(self, site: Site[Any, Any], key: "PRNGKeyArray") -> "EncoderModule":
        """Make the module, with arrays of their final shapes and weights drawn from `key`."""


class Approximator(Stage):
    """Maps the encoded input to what the decoder needs."""

    role = "approximator"
    #: The defaults of the spec's `training` section.
    recipe: ClassVar[Recipe] = Recipe()

    @classmethod
    def candidates(cls, problem: Problem, sampling: "Sampling") -> Iterable[Candidate]:
        """Methods with this approximator that `banach init` should try. By default, none.

        Those whose types do not fit the problem are left out later, so they may be offered.
        """
        return ()

    @abstractmethod
    def check(self, signature: Signature) -> None:
        """Raise a `BanachError` if this cannot join the encoder to the decoder."""

    @abstractmethod
    def build(self, site: Site[Any, Any], key: "PRNGKeyArray") -> "ApproximatorModule":
        """Make the module, with arrays of their final shapes and weights drawn from `key`."""


class Decoder(Stage):
    """Evaluates the output function at any points."""

    role = "decoder"
    #: The forms of output that it can be trained on.
    forms: ClassVar[tuple[Form, ...]] = ("grid", "points")
    #: Whether the module has `encode`, which gives a closed-form fit its targets.
    invertible: ClassVar[bool] = False

    def smoothness(self) -> float:
        """The highest order to which JAX can differentiate the output in the query's position.

        It is 0 for a decoder that interpolates, since its slope jumps from cell to cell.
        """
        return 0

    @abstractmethod
    def input_type(self, problem: Problem, encoded: Type) -> Type:
        """The type needed to make `problem.output`. Its sizes may follow the `encoded` type."""

    @abstractmethod
    def build(self, site: Site[Any, Any], key: "PRNGKeyArray") -> "DecoderModule":
        """Make the module, with arrays of their final shapes and weights drawn from `key`."""
