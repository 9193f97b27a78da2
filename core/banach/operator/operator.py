"""An operator: three stages, composed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import final

import equinox as eqx
import jax

from banach.errors import BanachError
from banach.geometry.grids import Grid
from banach.geometry.interpolation import resample
from banach.geometry.sampled import Mesh, Sampled, Sampling
from banach.nn.modules import ApproximatorModule, DecoderModule, EncoderModule
from banach.nn.sharding import divided
from banach.operator.answers import Answer, Paths, Question
from banach.operator.conditions import ExactConditions
from banach.operator.discretisation import Network
from banach.operator.time_step import TimeStep
from banach.runtime.hardware import Hardware
from banach.runtime.refusals import raising_refusals
from banach.spaces.types import Field


class Predictor(ABC):
    """Answers in an operator's place for `predict` and `evaluate`, outside compiled code.

    It can do what a pure function cannot: choose a method for each input, refine until an error
    estimate is small, and hand back further results. It must be hashable and compare by value, as
    a frozen dataclass does.
    """

    @property
    def extras(self) -> tuple[str, ...]:
        """The further results that a `Question` may ask for."""
        return ()

    @property
    def has_own_input(self) -> bool:
        """Whether the spec defines one input, which stands in where `function` is None."""
        return False

    @abstractmethod
    def answer(
        self, operator: "Operator", function: Sampled | None, query: Mesh, question: Question
    ) -> Sequence[Answer]:
        """An answer for each of the question's times, or one if it has none.

        Raises:
            RefusalError: If there is no sound answer for this input.
        """

    def paths(self, operator: "Operator", function: Sampled | None, query: Mesh) -> Paths:
        """The path that the solution takes from each point of the query."""
        raise BanachError("this model has no paths", hint="ask for its output alone")


@final
class Operator(eqx.Module):
    """The map u ↦ decoder(approximator(encoder(u))) between two spaces, in physical units.

    It is a pure function of one sample, and so works under `jit`, `vmap` and `grad`. A `Model`
    holds one, with all that using it on a user's data takes.

    Attributes:
        input: The space that it maps from.
        output: The space that it maps to.
        sampling: The shape of the data that it was built for.
        hardware: Where, and in what precision, it runs.
        predictor: What answers in its place for a user's inputs, if a stage has one.
        step: For a step in time, what makes the next state from the decoder's output.
        conditions: The initial and Dirichlet conditions that it imposes on the output.
    """

    encoder: EncoderModule
    approximator: ApproximatorModule
    decoder: DecoderModule
    input: Field = eqx.field(static=True)
    output: Field = eqx.field(static=True)
    sampling: Sampling = eqx.field(static=True)
    hardware: Hardware = eqx.field(static=True)
    predictor: Predictor | None = eqx.field(static=True, default=None)
    step: TimeStep | None = eqx.field(static=True, default=None)
    conditions: ExactConditions | None = eqx.field(static=True, default=None)

    def __call__(self, function: Sampled, query: Mesh) -> Sampled:
        """Apply the operator.

        Args:
            function: The input, with values of shape (input channel, *function.mesh.shape).
            query: Where the output is wanted.

        Returns:
            The output, with values of shape (output channel, *query.shape).
        """
        if self.conditions is None:
            return self._unconstrained(function, query)
        return self.conditions.imposed(self.network(function), function, query)

    def network(self, function: Sampled) -> Network:
        """The output for one input as a function of the query, before any condition is imposed."""
        return partial(self._unconstrained, function)

    def _unconstrained(self, function: Sampled, query: Mesh) -> Sampled:
        if self.step is None:
            return self._stages(function, query)
        working = resample(function, self.working_mesh(function.mesh))
        state = self.step.next_state(working, self._stages(working, working.mesh))
        return self.step.at(self.step.constrained(state, function), query)

    def working_mesh(self, given: Mesh) -> Mesh:
        """Where a step from a state on the mesh `given` is taken.

        An increment is added on the training grid. On a finer one, all detail that training could
        not show would otherwise stay as it is for ever.
        """
        adds = self.step is not None and self.step.increment
        return self.sampling.input if adds and isinstance(given, Grid) else given

    def _stages(self, function: Sampled, query: Mesh) -> Sampled:
        trained = self.sampling.input
        if _is_stretched(function.mesh) or _is_stretched(trained):
            # Stages may count in grid points, so a stretched grid is part of what they learnt.
            function = resample(function, trained)
        function = function.with_values(divided(function.values))
        with jax.default_matmul_precision("highest"), raising_refusals():
            output = self.decoder(self.approximator.after(self.encoder, function), query)
            return self.decoder.checked(output, function.mesh)


def _is_stretched(mesh: Mesh) -> bool:
    return isinstance(mesh, Grid) and bool(mesh.stretched)
