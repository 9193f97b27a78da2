"""The `hamilton-jacobi` source, which also tells the stages their equation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, final

from annotated_types import Ge, Le
from pydantic import BeforeValidator, Discriminator, Tag, ValidationInfo

from banach import BanachError, Choice, Count, GeneratedSource, installed
from banach.components import Problem, StoredArray
from banach.errors import under_key
from banach.settings import Positive, Real, Resolution
from banach.spaces import Domain, check_order
from banach_plugins.hamilton_jacobi.control.settings import ControlSystem
from banach_plugins.hamilton_jacobi.equation import Equation, Hamiltonian
from banach_plugins.hamilton_jacobi.source.initial import (
    InitialFields,
    RandomFields,
    StoredFields,
    WrittenFields,
)
from banach_plugins.hamilton_jacobi.texts import Text

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.data import Functions, Pairs
    from banach.geometry import Floats
    from banach_plugins.hamilton_jacobi.initial import Formula

_DEFAULT_RESOLUTION = {1: 128, 2: 32, 3: 16}
_MAX_MODES = {1: 1024, 2: 64, 3: 12}


def _named_if_installed(value: object, info: ValidationInfo) -> object:
    registry = (info.context or {}).get("registry") or installed()
    named = isinstance(value, str) and registry.entry(Hamiltonian.role, value)
    return {"kind": value} if named else value


@final
class HamiltonJacobi(GeneratedSource):
    """u_t + H(x, ∇u, t) = 0 on a box, from u(·, start) to the viscosity solution u(·, time).

    The outputs come from code that no model shares. It shoots a characteristic at each point where
    it can, and otherwise refines a grid scheme.
    """

    kind = "hamilton-jacobi"
    revision = 2
    default_sections: ClassVar[Mapping[str, Any]] = {
        "encoder": {"kind": "characteristics"},
        "approximator": {"kind": "exact-flow"},
        "decoder": {"kind": "viscosity"},
        "hardware": {"precision": "float64"},
        "data": {"samples": 0, "test_samples": 2},
    }

    hamiltonian: (
        Annotated[
            Annotated[str, Tag("<expression>")] | Annotated[Choice[Hamiltonian], Tag("<named>")],
            Discriminator(
                lambda v: "<named>" if isinstance(v, dict | Hamiltonian) else "<expression>"
            ),
            BeforeValidator(_named_if_installed, json_schema_input_type=str | Choice[Hamiltonian]),
        ]
        | None
    ) = None
    """An expression in the axis names, their momenta and `t`, such as `p_x**2 / 2 - cos(x)` or
    `norm(p_x, p_y)`, or the kind of an installed Hamiltonian, such as `pendulum`."""
    system: ControlSystem | None = None
    """In place of `hamiltonian`: dynamics with controls and disturbances, from which H follows."""
    time: Real = 0.5
    """When the output is taken. If that is before `start`, the equation is solved backward."""
    start: Real = 0.0
    """When the initial data hold."""
    tube: bool = False
    """Whether the output is the least value of u over all times from `start` to `time`."""
    boundary: dict[str, Text] = {}  # noqa: RUF012 (Pydantic copies it)
    """The value of u at ends of the axes that are not periodic, as in `{x_min: "0.5 - t"}`. Each
    other end is `outflow`: the problem goes on beyond it."""
    tolerance: Positive | None = None
    """The largest error in u that you accept. By default, characteristics refuse an error above 1%
    of the range of u, and the grid solver refuses one above 10%."""
    initial: InitialFields = RandomFields()
    """The initial data: random (`regularity`, `amplitude`, `modes`), from a `file`, or an
    `expression`."""
    samples: Annotated[int, Ge(0), Le(10**8)] = 200
    """The number of random pairs for training and validation. A spec that leaves out its stages
    has nothing to train, and so takes 0, with 2 test samples."""
    test_samples: Count = 20
    """The number of further random pairs for testing."""
    resolution: Resolution | None = None  # type: ignore[assignment]
    """Points on each axis of a random pair. By default 128, 32 or 16 in one, two or three
    dimensions."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def equation_on(self, domain: Domain) -> Equation:
        """The equation that these settings give on a box."""
        hamiltonian = self.hamiltonian
        if self.system is not None:
            hamiltonian = self.system.game(domain, backward=self.time < self.start).hamiltonian
        assert hamiltonian is not None
        return Equation(
            domain,
            hamiltonian,
            time=abs(self.time - self.start),
            start=self.start,
            backward=self.time < self.start,
            tube=self.tube,
            boundary=tuple(self.boundary.items()),
        )

    def formula(self, domain: Domain) -> Formula | None:
        """The initial data, if they are one expression with no parameter to draw."""
        from banach_plugins.hamilton_jacobi.initial import Formula

        if not isinstance(self.initial, WrittenFields):
            return None
        parameters = self.initial.parameters
        numbers = {name: each for name, each in parameters.items() if not isinstance(each, tuple)}
        if len(numbers) < len(parameters):
            return None
        return Formula(domain, self.initial.expression, numbers)

    def check(self, problem: Problem) -> None:
        domain = problem.input.domain
        for space in (problem.input, problem.output):
            if not (domain.axes and space.channels == 1 and space.domain.same_box(domain)):
                raise BanachError(
                    f"expected one channel on one box, in and out, found {space}",
                    hint="use input: {domain: {x: [0, 2*pi]}, periodic: true}, and no output",
                )
        if self.time == self.start:
            raise BanachError(
                f"expected a time other than the start, {self.start:g}", key=("time",)
            )
        if (self.hamiltonian is None) == (self.system is None):
            raise BanachError("expected either a `hamiltonian` or a control `system`")
        with under_key("system"):
            equation = equation_of(problem)
        with under_key("boundary"):
            _ = equation.walls
        with under_key("hamiltonian" if self.system is None else "system"):
            self._check_hamiltonian(problem)
        if isinstance(self.initial, StoredFields):
            if self.initial.axes:
                with under_key("initial"):
                    check_order(self.initial.axes, problem.input)
        elif isinstance(self.initial, WrittenFields):
            with under_key("initial"):
                self.initial.check(domain)
        elif self.initial.modes > _MAX_MODES[domain.dimension]:
            message = f"expected at most {_MAX_MODES[domain.dimension]} on {domain.dimension} axes"
            raise BanachError(message, key=("initial", "modes"))

    def stored_input(self) -> tuple[StoredArray, ...]:
        if not isinstance(self.initial, StoredFields):
            return ()
        return (StoredArray(file=self.initial.file, key=self.initial.key, axes=self.initial.axes),)

    def generate(
        self, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
    ) -> tuple[Floats, Floats]:
        from banach_plugins.hamilton_jacobi.source.pairs import pair_from, pair_from_expression
        from banach_plugins.hamilton_jacobi.source.random_fields import draw_field

        equation = self.equation_on(input_grid.domain)
        if isinstance(self.initial, WrittenFields):
            text, parameters = self.initial.expression, self.initial.drawn(rng)
            return pair_from_expression(equation, text, parameters, input_grid, output_grid)
        assert isinstance(self.initial, RandomFields)
        initial = draw_field(equation.domain, rng, **self.initial.model_dump())
        return pair_from(equation, initial, input_grid, output_grid)

    def has_pairs(self) -> bool:
        return self.samples > 0

    def unsolved_inputs(self, problem: Problem) -> Functions:
        from banach import Grid
        from banach.io import read_functions
        from banach_plugins.hamilton_jacobi.source.unsolved import drawn_inputs

        if isinstance(self.initial, StoredFields):
            with under_key("initial"):
                return read_functions(self.stored_input(), problem.input).functions[:1]
        domain = problem.input.domain
        grid = Grid.of(domain, self.resolution or _DEFAULT_RESOLUTION[domain.dimension])
        return drawn_inputs(self.initial, grid, self.seed)

    def training_pairs(self, problem: Problem) -> Pairs:
        if not self.samples:
            hint = "only the stages that solve the equation can do without"
            raise BanachError("expected 1 or more, found 0", hint=hint, key=("samples",))
        if isinstance(self.initial, StoredFields):
            return self._stored_pairs(problem, self.initial, test=False)
        return GeneratedSource.training_pairs(self._resolved(problem), problem)

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> Pairs:
        if isinstance(self.initial, StoredFields):
            return self._stored_pairs(problem, self.initial, test=True, shape=resolution)
        return GeneratedSource.test_pairs(self._resolved(problem), problem, resolution)

    def calibration_pairs(self, problem: Problem) -> Pairs | None:
        if isinstance(self.initial, StoredFields):
            return None
        return GeneratedSource.calibration_pairs(self._resolved(problem), problem)

    def probe(self, problem: Problem, pairs: Pairs) -> dict[str, float | str]:
        from banach_plugins.hamilton_jacobi.source.probes import findings

        return findings(equation_of(problem), pairs.inputs)

    def _stored_pairs(
        self,
        problem: Problem,
        fields: StoredFields,
        *,
        test: bool,
        shape: tuple[int, ...] | None = None,
    ) -> Pairs:
        """The file's training or test inputs, with solutions on a grid of `shape` or their own."""
        from banach import Grid
        from banach.data import Pairs
        from banach.io import read_functions
        from banach_plugins.hamilton_jacobi.source.pairs import pairs_from_samples

        with under_key("initial"):
            stored = read_functions(self.stored_input(), problem.input).functions
        for_training, for_testing = Pairs(stored, stored).split(fields.test, seed=self.seed)
        inputs = for_testing.inputs if test else for_training.inputs
        if len(inputs) == 0:
            hint = "give a share above 0, and a file of two or more samples"
            raise BanachError("no samples were held out", hint=hint, key=("initial", "test"))
        grid = Grid.of(problem.output.domain, shape or stored.grid.shape)
        return pairs_from_samples(equation_of(problem), inputs, grid)

    def _resolved(self, problem: Problem) -> Self:
        default = _DEFAULT_RESOLUTION[problem.input.domain.dimension]
        return self.model_copy(update={"resolution": self.resolution or default})

    def _check_hamiltonian(self, problem: Problem) -> None:
        try:
            equation_of(problem).check()
        except BanachError as error:
            if isinstance(self.hamiltonian, str) and self.hamiltonian.isalpha():
                kinds = ", ".join(installed().kinds(Hamiltonian.role))
                error.hint = f"write an expression, or name one of: {kinds}"
            raise


def equation_of(problem: Problem) -> Equation:
    """The equation behind a problem, whose source must be `hamilton-jacobi`."""
    source = problem.source
    if not isinstance(source, HamiltonJacobi):
        raise BanachError(
            "expected a sound `data` section of the kind 'hamilton-jacobi', which gives H",
            hint="to use your own initial data, name their file under data.initial",
        )
    if source.hamiltonian is None and source.system is None:
        raise BanachError("expected a `hamiltonian` or a control `system` under `data`")
    return source.equation_on(problem.input.domain)
