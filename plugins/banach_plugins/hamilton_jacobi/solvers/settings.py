"""Solvers of the characteristic equations."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, final

from annotated_types import Le

from banach import BanachError, Component, Count
from banach.components import Claim
from banach.settings import Positive

if TYPE_CHECKING:
    from banach_plugins.hamilton_jacobi.equation import Equation
    from banach_plugins.particles.states import State

_MAX_STEPS = 10**6


class CharacteristicSolver(Component):
    """Moves particles along the characteristics of an equation."""

    role = "characteristic-solver"
    #: The order of convergence in the step's length.
    order: ClassVar[int]
    #: Whether the map of (q, p) keeps the symplectic form to rounding, at any step length.
    symplectic: ClassVar[bool] = False

    def claims(self) -> list[Claim]:
        """The laws that a stage with this solver claims."""
        claims: list[Claim] = ["characteristic-equations", "energy-conservation", "semigroup"]
        if self.symplectic:
            claims.append("symplecticity")
        return claims

    @abstractmethod
    def advance(self, equation: Equation, state: State) -> State:
        """The state after `equation.time`, with q not wrapped into the box.

        A state has shape (2 × dimension + 1, ...): q, then p, then the value. Where the result
        would be unsound, call `banach.refuse_if`.
        """


class _FixedStep(CharacteristicSolver):
    steps: Annotated[Count, Le(_MAX_STEPS)] | None = None
    """The number of equal steps. By default 128, or more if the drift and the potential of a
    quadratic H carry a particle over a fifth of the box."""
    max_drift: Positive = 1e-6
    """Refuse if a particle's energy changes by more than this share of the spread of the
    energies, or of the largest p·∇ₚH. The true flow conserves energy."""

    def step_count(self, equation: Equation) -> int:
        """The given number of steps, or else the default for this equation."""
        from banach_plugins.hamilton_jacobi.solvers.fixed_step import default_steps

        steps = self.steps or default_steps(equation)
        if steps > _MAX_STEPS:
            message = f"a time of {equation.time:g} takes over {_MAX_STEPS:,} default steps"
            raise BanachError(message, hint="set the solver's `steps`, or shorten the time")
        return steps


@final
class Rk4(_FixedStep):
    """The classical Runge–Kutta method, with equal steps: the fastest at a known accuracy."""

    kind = "rk4"
    order = 4

    def advance(self, equation: Equation, state: State) -> State:
        from banach_plugins.hamilton_jacobi.solvers.fixed_step import march, rk4_step

        return march(rk4_step, equation, state, self.step_count(equation), self.max_drift)


@final
class Symplectic(_FixedStep):
    """The two-stage Gauss–Legendre method, whose energy error does not grow with time.

    It is implicit, and so is symplectic for any Hamiltonian, separable or not.
    """

    kind = "symplectic"
    order = 4
    symplectic = True

    def advance(self, equation: Equation, state: State) -> State:
        from banach_plugins.hamilton_jacobi.solvers.fixed_step import gauss_step, march

        return march(gauss_step, equation, state, self.step_count(equation), self.max_drift)


@final
class Adaptive(CharacteristicSolver):
    """Dormand and Prince's eighth-order method from Diffrax, which chooses its own steps.

    It can be differentiated in reverse mode only.
    """

    kind = "adaptive"
    order = 8

    tolerance: Positive = 1e-12
    """The error allowed in a step, for the worst particle, relative to the box and to how much u
    varies. It is raised to what the precision can reach."""
    max_steps: Annotated[Count, Le(_MAX_STEPS)] = 4096
    """Refuse a flow that needs more steps than this."""

    def advance(self, equation: Equation, state: State) -> State:
        from banach_plugins.hamilton_jacobi.solvers.adaptive import integrate

        return integrate(equation, state, self.tolerance, self.max_steps)
