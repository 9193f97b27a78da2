"""Approximators that move each particle along its characteristic, and how one is learnt."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal, final

from annotated_types import Ge, Le

from banach import Approximator, BanachError, Choice, Count, Objective, Particles, Size
from banach.components import Between, Claim, Problem, Recipe, SearchSpace, Signature, Site
from banach.settings import Depth, Positive
from banach_plugins.hamilton_jacobi.solvers.settings import Adaptive, CharacteristicSolver
from banach_plugins.hamilton_jacobi.source.settings import equation_of
from banach_plugins.particles.spaces import particles_on
from banach_plugins.stages.mlp.settings import Activation

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach import ApproximatorModule
    from banach.components import Phase, Task

_DEFAULT_WIDTH = {1: 24, 2: 32, 3: 48}


class _Flow(Approximator):
    reads_source = True

    if TYPE_CHECKING:  # each flow declares it, to say what it uses the solver for
        solver: CharacteristicSolver

    def check(self, signature: Signature) -> None:
        expected = particles_on(signature.problem.input.domain)
        if signature.require(Particles) != (expected, expected):
            raise signature.mismatch(f"{expected} on both sides")
        equation_of(signature.problem)

    def claims(self, site: Site[Particles, Particles]) -> list[Claim]:
        return self.solver.claims()


@final
class ExactFlow(_Flow):
    """Solves the characteristic equations. It has no parameters, so training only saves it."""

    kind = "exact-flow"
    trainable = False

    solver: Choice[CharacteristicSolver] = Adaptive()
    """How the equations are integrated."""

    def build(self, site: Site[Particles, Particles], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.hamilton_jacobi.flows.modules import SolvedFlow

        return SolvedFlow(equation_of(site.problem), self.solver)


@final
class LearnedFlow(_Flow):
    """One small network, applied to every particle, that stands for the characteristic flow.

    It maps (cos q, sin q, p) to the changes in q, p and u. The flow does not depend on the
    initial data, so it is learnt from single characteristics, with no solution of the PDE.
    """

    kind = "learned-flow"
    recipe = Recipe(objective="flow", optimizer="soap", batch_size=256, epochs=30)

    width: Size | None = None
    """The size of each hidden layer. By default 24, 32 or 48 in one, two or three dimensions."""
    layers: Depth = 3
    """The number of hidden layers."""
    activation: Activation = "gelu"
    """The function applied after each hidden layer. The paper's is `relu`; a smooth one is far
    more accurate."""
    max_momentum: Positive = 1.5
    """The network is trained for, and used on, momenta whose components are at most this."""
    steps: Size = 1
    """The network learns one of this many equal steps of the time, and repeats it. For a long
    time, choose steps over which neighbouring characteristics do not part much."""
    outside: Literal["solve", "refuse"] = "solve"
    """What happens if any momentum is larger: the solver moves the particles, or the input is
    refused."""
    solver: Choice[CharacteristicSolver] = Adaptive()
    """Makes the training samples, and moves particles that the network must not."""

    def check(self, signature: Signature) -> None:
        _Flow.check(self, signature)
        equation = equation_of(signature.problem)
        if not equation.is_periodic or equation.depends_on_time or equation.tube:
            raise BanachError(
                "a flow is learnt only on a periodic box, for an H without t, and with no tube",
                hint="use the approximator 'exact-flow'",
            )

    def enlargements(self, site: Site[Particles, Particles]) -> list[str]:
        return [f"approximator.width={2 * self._width(site)}"]

    def search_space(self, problem: Problem) -> SearchSpace:
        return {"width": Between(32, 128, multiple=16), "layers": Between(2, 5)}

    def build(self, site: Site[Particles, Particles], key: PRNGKeyArray) -> ApproximatorModule:
        from banach_plugins.hamilton_jacobi.flows.modules import NetworkFlow, SolvedFlow

        return NetworkFlow.untrained(
            SolvedFlow(equation_of(site.problem), self.solver),
            hidden=(self._width(site),) * self.layers,
            activation=self.activation,
            max_momentum=self.max_momentum,
            refuses=self.outside == "refuse",
            steps=self.steps,
            key=key,
        )

    def _width(self, site: Site[Particles, Particles]) -> int:
        return self.width or _DEFAULT_WIDTH[site.input.domain.dimension]


@final
class FlowObjective(Objective):
    """Fits a learned flow to solved characteristics: the spec's optimiser first, then L-BFGS.

    In the first phase, an epoch is 500 steps of `batch_size` characteristics.
    """

    kind = "flow"

    samples: Annotated[Count, Ge(16), Le(2**20)] | None = None
    """The number of characteristics that L-BFGS fits, and of others that choose the best epoch.
    The first phase draws on eight times as many. By default 1024, 4096 or 8192 in one, two or
    three dimensions."""
    lbfgs_steps: Annotated[int, Ge(0), Le(10**7)] | None = None
    """Steps of L-BFGS on all the samples at once, rounded up to hundreds. By default 15,000,
    4000 or 2000 in one, two or three dimensions."""
    lbfgs_memory: Size = 100
    """How many past steps L-BFGS estimates the curvature from."""

    def check(self, problem: Problem, approximator: Approximator) -> None:
        if not isinstance(approximator, LearnedFlow):
            raise BanachError(
                f"expected the approximator 'learned-flow', found {approximator.kind!r}",
                hint="leave the objective out, to get the one that suits the approximator",
            )

    def steps_per_epoch(self, pairs: int, batch_size: int) -> int:
        return 500

    def phases(self, task: Task) -> tuple[Phase, ...]:
        from banach_plugins.hamilton_jacobi.flows.phases import flow_phases

        assert isinstance(task.approximator, LearnedFlow)
        return flow_phases(
            task,
            task.approximator.solver,
            max_momentum=task.approximator.max_momentum,
            steps=task.approximator.steps,
            steps_per_epoch=self.steps_per_epoch(len(task.training), task.batch_size),
            samples=self.samples,
            lbfgs_steps=self.lbfgs_steps,
            lbfgs_memory=self.lbfgs_memory,
        )
