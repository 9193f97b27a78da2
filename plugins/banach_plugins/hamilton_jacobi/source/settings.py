"""The `hamilton-jacobi` source, which also tells the stages their equation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Self, final

from pydantic import BeforeValidator, Discriminator, Tag, ValidationInfo

from banach import BanachError, Choice, Count, GeneratedSource, Settings, Size, installed
from banach.components import Problem, StoredArray
from banach.errors import under_key
from banach.settings import Fraction, NonNegative, Positive, Resolution, SpecPath
from banach.spaces import check_order
from banach_plugins.hamilton_jacobi.equation import Equation, Hamiltonian

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.data import Pairs
    from banach.geometry import Floats

_DEFAULT_RESOLUTION = {1: 128, 2: 32, 3: 16}
_MAX_MODES = {1: 1024, 2: 64, 3: 12}


@final
class RandomFields(Settings):
    """Trigonometric polynomials with Gaussian coefficients and mean zero."""

    regularity: NonNegative = 2.0
    """Coefficients fall as (1 + |k|²)^−(regularity/2 + dimension/4). With many modes, the fields
    have about this many derivatives."""
    amplitude: Positive = 1.0
    """Each field is scaled until its largest slope or curvature is about this. A free particle's
    first caustic then comes near time 1 / amplitude, or later."""
    modes: Size = 3
    """The highest wavenumber on each axis."""


@final
class StoredFields(Settings):
    """Initial data in your own file. Solutions are computed on the same grid."""

    file: SpecPath
    """An npy or npz file, relative to the spec."""
    key: str | None = None
    """The array's name, if the file holds several."""
    axes: tuple[str, ...] | None = None
    """The array's axes, if they are not (sample, domain axes)."""
    test: Fraction = 0.2
    """The share of samples held out at random for testing."""


def _named_if_installed(value: object, info: ValidationInfo) -> object:
    registry = (info.context or {}).get("registry") or installed()
    named = isinstance(value, str) and registry.entry(Hamiltonian.role, value)
    return {"kind": value} if named else value


def _form_of_initial(value: object) -> str:
    stored = isinstance(value, StoredFields) or (isinstance(value, dict) and "file" in value)
    return "<file>" if stored else "<random>"


@final
class HamiltonJacobi(GeneratedSource):
    """u_t + H(x, ∇u) = 0 on a periodic box, from u(·, 0) to the viscosity solution u(·, time).

    Each output value is found by shooting a characteristic at its point, with code that no model
    shares. If characteristics cross at any time, H must be convex in p.
    """

    kind = "hamilton-jacobi"
    revision = 2

    hamiltonian: Annotated[
        Annotated[str, Tag("<expression>")] | Annotated[Choice[Hamiltonian], Tag("<named>")],
        Discriminator(lambda v: "<named>" if isinstance(v, dict | Hamiltonian) else "<expression>"),
        BeforeValidator(_named_if_installed, json_schema_input_type=str | Choice[Hamiltonian]),
    ]
    """An expression in the axis names and their momenta, such as `p_x**2 / 2 - cos(x)`, or the
    kind of an installed Hamiltonian, such as `pendulum`."""
    time: Positive = 0.5
    """When the output is taken."""
    initial: Annotated[
        Annotated[RandomFields, Tag("<random>")] | Annotated[StoredFields, Tag("<file>")],
        Discriminator(_form_of_initial),
    ] = RandomFields()
    """The initial data: random (`regularity`, `amplitude`, `modes`) or from a `file`."""
    samples: Count = 200
    """The number of random pairs for training and validation."""
    test_samples: Count = 20
    """The number of further random pairs for testing."""
    resolution: Resolution | None = None  # type: ignore[assignment]
    """Points on each axis of a random pair. By default 128, 32 or 16 in one, two or three
    dimensions."""

    def check(self, problem: Problem) -> None:
        domain = problem.input.domain
        for space in (problem.input, problem.output):
            periodic = bool(domain.axes) and all(axis.periodic for axis in space.domain.axes)
            if not (periodic and space.channels == 1 and space.domain.same_box(domain)):
                raise BanachError(
                    f"expected one channel on one periodic box, in and out, found {space}",
                    hint="use input: {domain: {x: [0, 2*pi]}, periodic: true}, and no output",
                )
        with under_key("hamiltonian"):
            self._check_hamiltonian(problem)
        if isinstance(self.initial, StoredFields):
            if self.initial.axes:
                with under_key("initial"):
                    check_order(self.initial.axes, problem.input)
        elif self.initial.modes > _MAX_MODES[domain.dimension]:
            message = f"expected at most {_MAX_MODES[domain.dimension]} on {domain.dimension} axes"
            raise BanachError(message, key=("initial", "modes"))

    def stored_input(self) -> tuple[StoredArray, ...]:
        if isinstance(self.initial, RandomFields):
            return ()
        return (StoredArray(file=self.initial.file, key=self.initial.key, axes=self.initial.axes),)

    def generate(
        self, rng: np.random.Generator, input_grid: Grid, output_grid: Grid
    ) -> tuple[Floats, Floats]:
        from banach_plugins.hamilton_jacobi.source.pairs import pair_from
        from banach_plugins.hamilton_jacobi.source.random_fields import draw_field

        assert isinstance(self.initial, RandomFields)
        equation = Equation(input_grid.domain, self.hamiltonian, self.time)
        initial = draw_field(equation.domain, rng, **self.initial.model_dump())
        return pair_from(equation, initial, input_grid, output_grid)

    def training_pairs(self, problem: Problem) -> Pairs:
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
    return Equation(problem.input.domain, source.hamiltonian, source.time)
