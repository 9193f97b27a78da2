"""Where samples come from, and what is known of the operator behind them."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, final

from annotated_types import Ge, Le
from pydantic import Strict

from banach.components.arrays import KnownArray, StoredArray, StoredPoints
from banach.components.base import Component
from banach.components.choice import Choice
from banach.errors import BanachError, under_key
from banach.physics.section import PhysicsSection
from banach.physics.system import Physics
from banach.settings import NonNegative
from banach.spaces.stepping import Stepping
from banach.spaces.types import Field, Layout

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach.data.functions import Functions
    from banach.data.pairs import Pairs
    from banach.geometry.sampled import Sampled


@final
@dataclass(frozen=True)
class Problem:
    """The operator to learn.

    Attributes:
        input: The space that it maps from.
        output: The space that it maps to.
        source: Where its samples come from.
        physics: The equations and conditions that its output obeys, if the spec has them.
    """

    input: Field
    output: Field
    source: "Source"
    physics: Physics | None = None

    @classmethod
    def of(cls, declared_input: Field, declared_output: Field, source: "Source") -> "Problem":
        """The problem between two declared spaces, laid out as the source has them."""
        input_layout, output_layout = source.layouts()
        stepping = source.stepping()
        if stepping is not None:
            declared_input = stepping.input_space(declared_input)
        # Scalars have no points of their own, even where they belong to a shape.
        return cls(
            input=replace(
                declared_input, layout=input_layout if declared_input.domain.axes else "grid"
            ),
            output=replace(
                declared_output, layout=output_layout if declared_output.domain.axes else "grid"
            ),
            source=source,
        )

    def with_physics(self, section: PhysicsSection | None) -> "Problem":
        """The same problem, with a spec's `physics` section parsed in its spaces' names."""
        if section is None:
            return self
        with under_key("physics"):
            return replace(self, physics=section.parsed(self.input, self.output))

    @property
    def stepping(self) -> Stepping | None:
        """If the operator is a step in time, what it reads. The output is then one state."""
        return self.source.stepping()

    @property
    def symmetries(self) -> tuple["Symmetry", ...]:
        """The symmetries that the source knows, then those that the user declared, each once."""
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
    def transform(
        self, pair: "tuple[Sampled, Sampled]", problem: Problem, key: "PRNGKeyArray"
    ) -> "tuple[Sampled, Sampled]":
        """Move one pair by a random element of the group, which may be the identity.

        JAX traces this, so shapes must not depend on the key. Raise a `BanachError` if the pair's
        mesh does not have the symmetry.

        Args:
            pair: An input and its output. The output's `mask`, if any, must move with it.
            problem: Its spaces say which channels are the components of a vector.
            key: Chooses the element.
        """


class Source(Component):
    """Supplies pairs of functions. The test pairs are never among the training pairs."""

    role = "source"
    #: Whether it makes its samples, at any resolution, with test pairs that are drawn apart.
    is_generated: ClassVar[bool] = False
    #: Whether its outputs come from the spec's own `physics`, and so need no testing against it.
    obeys_physics: ClassVar[bool] = False
    #: The sections that a spec takes if it leaves out a stage: stages that solve the source's
    #: equation, with the keys of `hardware` and `data` that suit them.
    default_sections: ClassVar[Mapping[str, Any]] = {}

    symmetries: tuple[Choice[Symmetry], ...] = ()
    """What you know of the operator, beyond what the source does. Used to augment."""
    output_noise: NonNegative = 0.0
    """Gaussian noise added to each output value, as a multiple of its channel's root mean square.
    Test outputs stay clean, so the score is against the true operator."""

    def known_symmetries(self) -> tuple[Symmetry, ...]:
        """The symmetries of the operator that also leave the inputs' law unchanged."""
        return ()

    def check(self, problem: Problem) -> None:
        """Raise a `BanachError` if the source cannot supply these spaces."""

    def solve(self, problem: Problem, inputs: "Functions") -> "Functions":
        """The outputs for given inputs. If a source has this, `check` tests its symmetries."""
        raise NotImplementedError

    def layouts(self) -> tuple[Layout, Layout]:
        """Whether the inputs, and the outputs, are on grids or at scattered points."""
        return "grid", "grid"

    def stored_input(self) -> tuple[StoredArray, ...]:
        """How the inputs were stored, so that `predict` can read a file of the same layout."""
        return ()

    def stored_output(self) -> tuple[StoredArray, ...]:
        """The same for the outputs, so that new ones have the same `missing` value."""
        return ()

    def stored_known(self, role: str) -> tuple[KnownArray, ...]:
        """The same for the `parameters`, the `static` fields or the `forcing` of trajectories."""
        return ()

    def stored_shape(self) -> StoredPoints | None:
        """How the inputs' points or meshes were stored."""
        return next((array.points for array in self.stored_input() if array.points), None)

    def point_weights(self) -> Literal["density", "equal", "own"]:
        """How scattered inputs are weighted, which new ones must follow."""
        shape = self.stored_shape()
        if shape is None:
            return "density"
        return shape.weights if isinstance(shape.weights, str) else "own"

    def calibration_pairs(self, problem: Problem) -> "Pairs | None":
        """Further pairs to calibrate intervals on. Without this, some are held out of training."""
        return None

    def stepping(self) -> Stepping | None:
        """If the operator is a step in time, what it reads. See `TrajectorySource`."""
        return None

    def probe(self, problem: Problem, pairs: "Pairs") -> dict[str, float | str]:
        """Named findings about the problem and its training `pairs`, for `compile` to report."""
        return {}

    def has_pairs(self) -> bool:
        """Whether it has any solved pair to train on. This reads no data."""
        return True

    def has_test_pairs(self) -> bool:
        """Whether the outputs of its test inputs are known. This reads no data."""
        return True

    def unsolved_inputs(self, problem: Problem) -> "Functions | None":
        """Training inputs whose outputs are not known, on the mesh of the pairs' inputs."""
        return None

    def fresh_inputs(self, problem: Problem, count: int, seed: int) -> "Functions | None":
        """New unsolved inputs for each `seed`, if it can draw them. They are never test inputs."""
        return None

    def test_inputs(self, problem: Problem) -> "Functions | None":
        """If it has no test pairs: unsolved inputs that are held out of training."""
        return None

    @abstractmethod
    def training_pairs(self, problem: Problem) -> "Pairs":
        """The pairs for training and validation.

        If it has only unsolved inputs, the set is empty, but still has both sides' meshes.
        """

    def check_test_data(self, problem: Problem, training: "Pairs") -> None:
        """Raise a `BanachError` if the test data do not suit the `training` pairs.

        Training calls this first, so that a fault does not show only at its end.
        """

    @abstractmethod
    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> "Pairs":
        """The test pairs, with true outputs at `resolution` or else at the source's own."""


class TrajectorySource(Source):
    """Supplies runs of states over time. The operator takes a step, and predicts only the state.

    The spec's `input` describes one state, and `Problem.input` is all that a step reads. Make the
    pairs with `Pairs.of`, so that each knows its run. An override of `check` must call this one.
    """

    history: Annotated[int, Ge(1), Le(256), Strict()] = 1
    """The number of successive states that a step reads."""

    def stepping(self) -> Stepping:
        """What a step reads. Override it if runs have parameters, static fields or forcing."""
        return Stepping(self.history)

    def check(self, problem: Problem) -> None:
        expected = self.stepping().input_space(problem.output)
        if problem.input.without_features() != expected or "time" in expected.domain.names:
            raise BanachError(
                "expected the output's space to be the input's, with no axis named time",
                hint="describe one state under `input`, and leave `output` out; the history and "
                "the parameters add their own channels",
            )
