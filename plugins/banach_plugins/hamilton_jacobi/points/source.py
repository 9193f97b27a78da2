"""The source `hamilton-jacobi-points`, whose input is a state and whose output is u there."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, final

from annotated_types import Ge, Le
from pydantic import Discriminator, Tag

from banach import BanachError, Source
from banach.components import Problem
from banach.errors import suggest, under_key
from banach.expressions import Expression
from banach.settings import Positive, Real, Seed
from banach.spaces import Axis, Domain
from banach_plugins.hamilton_jacobi.control.settings import ControlSystem
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.texts import MAX_LENGTH, Text

if TYPE_CHECKING:
    from banach.data import Functions, Pairs

MAX_STATES = 24

_Interval = tuple[Real, Real]
_Box = Annotated[
    Annotated[_Interval, Tag("<one>")] | Annotated[dict[str, _Interval], Tag("<each>")],
    Discriminator(lambda value: "<each>" if isinstance(value, dict) else "<one>"),
]
_Samples = Annotated[int, Ge(2), Le(10**6)]


@final
class HamiltonJacobiPoints(Source):
    """u_t + H(x, ∇u, t) = 0 in all of space, from a point x to the value u(x, time).

    The input's channels name the states, so that there can be more than three. H must be convex
    in p, as it is for a control system with no disturbance.
    """

    kind = "hamilton-jacobi-points"
    default_sections: ClassVar[Mapping[str, Any]] = {
        "output": {"channels": ["u"]},
        "encoder": {"kind": "hj-state"},
        "approximator": {"kind": "least-action"},
        "decoder": {"kind": "hj-value"},
        "hardware": {"precision": "float64"},
    }

    hamiltonian: str | None = None
    """An expression in the states, their momenta `p_<state>` and `t`."""
    system: ControlSystem | None = None
    """In place of `hamiltonian`: dynamics with controls, whose cost is minimised."""
    initial: Text
    """The initial data, as an expression in the states. Backward in time, the final cost."""
    box: _Box
    """Where the states usually lie: one interval for all, or one for each. It sets their units,
    and optimal paths are sought from all over it. They may leave it."""
    time: Real = 0.5
    """When the output is taken. If that is before `start`, the equation is solved backward."""
    start: Real = 0.0
    """When the initial data hold."""
    tolerance: Positive | None = None
    """The largest error in u that you accept. By default, 1e-3 of how much u varies in the box."""
    solution: Text | None = None
    """If you know it, u as an expression in the states and `t`. It gives pairs to score on."""
    samples: _Samples = 50
    """The number of points, drawn evenly from the box, for training and validation."""
    test_samples: _Samples = 10
    """The number of further points for testing."""
    seed: Seed = 0
    """Decides the points."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def domain_of(self, problem: Problem) -> Domain:
        """The box, with an axis for each channel of the input."""
        names = problem.input.names
        ends = self.box if isinstance(self.box, dict) else dict.fromkeys(names, self.box)
        for name in (*ends, *names):
            if name not in names or name not in ends:
                message = f"expected an interval for each state and no other, but not so for {name}"
                raise BanachError(message, hint=suggest(name, names, "states"), key=("box",))
            if ends[name][0] >= ends[name][1]:
                raise BanachError("expected [lower, upper] with lower < upper", key=("box",))
        return Domain(tuple(Axis(name, *ends[name]) for name in names))

    def equation_on(self, domain: Domain) -> Equation:
        """The equation that these settings give."""
        backward = self.time < self.start
        text = self.system.game(domain, backward=backward).hamiltonian if self.system else None
        duration = abs(self.time - self.start)
        return Equation(domain, text or str(self.hamiltonian), duration, self.start, backward)

    def check(self, problem: Problem) -> None:
        _check_spaces(problem)
        domain = self.domain_of(problem)
        if self.time == self.start:
            message = f"expected a time other than the start, {self.start:g}"
            raise BanachError(message, key=("time",))
        if (self.hamiltonian is None) == (self.system is None):
            raise BanachError("expected either a `hamiltonian` or a control `system`")
        with under_key("hamiltonian" if self.system is None else "system"):
            self.equation_on(domain).check()
        if self.system and (self.system.disturbance.names or self.system.minimiser != "control"):
            raise BanachError(
                "expected a control that minimises, and no disturbance, so that H is convex",
                hint="negate the costs to maximise; a game needs `hamilton-jacobi` and a grid",
                key=("system",),
            )
        with under_key("initial"):
            Expression(self.initial, domain.names, max_length=MAX_LENGTH)
        with under_key("solution"):
            Expression(self.solution or "0", (*domain.names, "t"), max_length=MAX_LENGTH)

    def has_pairs(self) -> bool:
        return self.solution is not None

    def unsolved_inputs(self, problem: Problem) -> Functions | None:
        return self._points(problem, self.samples, stream=0)

    def training_pairs(self, problem: Problem) -> Pairs:
        return self._pairs(problem, self._points(problem, self.samples, stream=0))

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> Pairs:
        return self._pairs(problem, self._points(problem, self.test_samples, stream=1))

    def _points(self, problem: Problem, count: int, stream: int) -> Functions:
        import numpy as np

        from banach import Grid
        from banach.data import Functions

        lower, upper = np.array([(a.lower, a.upper) for a in self.domain_of(problem).axes]).T
        points = np.random.default_rng([self.seed, stream]).uniform(
            lower, upper, (count, len(lower))
        )
        return Functions(points, Grid(problem.input.domain, ()))

    def _pairs(self, problem: Problem, points: Functions) -> Pairs:
        import numpy as np

        from banach.data import Pairs

        if self.solution is None:
            hint = "each answer has an error estimate; for pairs, give the exact `solution`"
            raise BanachError("no solution is known to compare with", hint=hint)
        values = dict(zip(problem.input.names, points.values.T, strict=True)) | {"t": self.time}
        solution = Expression(self.solution, values, max_length=MAX_LENGTH)
        outputs = np.zeros(len(points)) + solution.evaluate(values, np)
        return Pairs(points, points.with_values(outputs[:, None]))


def points_source(problem: Problem) -> HamiltonJacobiPoints:
    """A problem's source, which must be `hamilton-jacobi-points`."""
    if not isinstance(problem.source, HamiltonJacobiPoints):
        raise BanachError(
            f"expected a sound `data` section of the kind '{HamiltonJacobiPoints.kind}'"
        )
    return problem.source


def _check_spaces(problem: Problem) -> None:
    names = problem.input.names
    are_names = all(name.isascii() and name.isidentifier() for name in names)
    are_free = not {"t", "pi", "e", "time", "cost"}.intersection(names)
    if problem.input.form != "scalars" or not (
        1 <= len(names) <= MAX_STATES and are_names and are_free
    ):
        raise BanachError(
            f"expected an input of up to {MAX_STATES} scalars, named as the states are",
            hint="use input: {domain: {}, channels: [x1, x2]}, and not t, pi, e, time or cost",
        )
    if problem.output.form != "scalars" or problem.output.channels != 1:
        hint = "use output: {channels: [u]}"
        raise BanachError(f"expected one scalar as the output, found {problem.output}", hint=hint)
