"""Settings of the source that solves a spec's own equations."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le

from banach import BanachError, Choice, Source
from banach.components import Problem, StoredArrays, parts_of
from banach.errors import suggest, under_key
from banach.settings import CountOrZero, Real, Resolutions, Seed
from banach.spaces import check_resolution
from banach_plugins.measures.processes import GaussianProcess
from banach_plugins.measures.settings import InputMeasure
from banach_plugins.sources.equation.forms import form_of
from banach_plugins.sources.files.settings import check_arrays

if TYPE_CHECKING:
    from banach import Grid
    from banach.data import Functions, Pairs
    from banach_plugins.sources.equation.modules import Inputs

#: Each set draws from random streams of its own.
_STREAMS = {"training": 0, "test": 1, "calibration": 2, "unsolved": 3, "fresh": 4}
_UNSOLVED_TESTS = 100
#: With 39 pairs, a 90% interval's width rests on the fourth largest error.
_FEW_CALIBRATION_SAMPLES, _MOST_CALIBRATION_SAMPLES = 39, 500

_log = logging.getLogger(__name__)


@final
class Equation(Source):
    """Random inputs, with outputs from solving the equations in the spec's `physics` section.

    The solver is spectral collocation on nodes of its own, with Diffrax in time, or Optimistix for
    a steady problem. It refines each solution until it has converged, and otherwise refuses. By
    default only the test inputs are solved, and the model learns from the equation alone.
    """

    kind = "equation"
    is_generated = True
    obeys_physics = True

    inputs: dict[str, Choice[InputMeasure]] = {}  # noqa: RUF012 (Pydantic copies it)
    """The measure of each input channel: `{g: {kind: gaussian-process, length: 0.2}}`. By default
    `gaussian-process`. An input that gives a face's values is tilted to meet the next faces."""
    samples: CountOrZero = 0
    """The number of solved pairs for training and validation."""
    unsolved: CountOrZero = 1000
    """The number of unsolved inputs that the stages are fitted to. Training draws more afresh."""
    test_samples: CountOrZero = 100
    """The number of solved pairs for testing. With 0, the test gives only the residual."""
    test_input: StoredArrays = ()
    """Test inputs from a file, in place of drawn ones. Up to `test_samples` of them are solved."""
    resolution: Resolutions | None = None
    """Points on each of the output's axes, or a list. By default 128, 100 or 32 for an output with
    one, two or three axes."""
    tolerance: Annotated[Real, Ge(1e-8), Le(0.1)] = 3e-4
    """The relative L² difference between two refinements at which a solution is accepted."""
    seed: Seed = 0
    """Decides the functions, which are the same at every resolution."""

    def check(self, problem: Problem) -> None:
        if not (problem.physics and problem.physics.equations):
            raise BanachError(
                "the spec has no equations to solve", hint="write them under `physics`"
            )
        if not set(problem.input.domain.names) <= set(problem.output.domain.names):
            raise BanachError("expected an input on some of the output's axes")
        check_resolution(self.resolution, problem.output)
        names = problem.input.channel_names
        for name in self.inputs:
            if name not in names:
                hint = suggest(name, names, "input's channels")
                raise BanachError(f"no input channel {name!r}", hint=hint, key=("inputs", name))
        for name, measure in self._measures(problem).items():
            with under_key("inputs", name):
                measure.check_domain(problem.input.domain)
        with under_key("test_input"):
            check_arrays(self.test_input, problem.input)
        if not (self.samples or self.unsolved):
            raise BanachError("expected some solved or unsolved inputs", key=("unsolved",))
        if self.samples or self.test_samples:
            form_of(problem.physics)

    def has_pairs(self) -> bool:
        return self.samples > 0

    def has_test_pairs(self) -> bool:
        return self.test_samples > 0

    def training_pairs(self, problem: Problem) -> Pairs:
        if self.test_samples:  # so that a fault shows before training
            self.model_copy(update={"test_samples": 1}).test_pairs(problem, None)
        return self._solved(problem, "training", self.samples)

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> Pairs:
        from banach.data import Pairs
        from banach_plugins.sources.equation.modules import Inputs

        if not self.test_samples:
            raise BanachError("no test input is solved", hint="raise it", key=("test_samples",))
        if not self.test_input:
            return self._solved(problem, "test", self.test_samples, resolution)
        given = self._read_test_input(problem)[: self.test_samples]
        if resolution is None:
            return Pairs(given, self.solve(problem, given))
        grid = self._grid(problem, resolution)
        return Inputs.sampled("test", given).solved(problem, grid, len(given), self.tolerance)

    def calibration_pairs(self, problem: Problem) -> Pairs | None:
        few = min(self.test_samples, _FEW_CALIBRATION_SAMPLES)
        count = max(few, min(self.samples // 2, _MOST_CALIBRATION_SAMPLES))
        try:
            return self._solved(problem, "calibration", count) if count else None
        except BanachError as error:
            # These are made after training, and their failure must not cost the model.
            _log.warning("The model has no prediction intervals, since %s.", error.message)
            return None

    def unsolved_inputs(self, problem: Problem) -> Functions | None:
        return self._unsolved(problem, "unsolved", self.unsolved) if self.unsolved else None

    def fresh_inputs(self, problem: Problem, count: int, seed: int) -> Functions | None:
        return self._unsolved(problem, "fresh", count, seed) if self.unsolved else None

    def test_inputs(self, problem: Problem) -> Functions | None:
        if self.test_samples:
            return None
        if self.test_input:
            return self._read_test_input(problem)
        return self._unsolved(problem, "test", _UNSOLVED_TESTS)

    def solve(self, problem: Problem, inputs: Functions) -> Functions:
        from banach_plugins.sources.equation.modules import Inputs
        from banach_plugins.sources.grids import with_points_of

        grid = with_points_of(inputs.grid, self._grid(problem))
        given = Inputs.sampled("given", inputs)
        return given.solved(problem, grid, len(inputs), self.tolerance).outputs

    def _measures(self, problem: Problem) -> dict[str, InputMeasure]:
        names = problem.input.channel_names
        return {name: self.inputs.get(name, GaussianProcess()) for name in names}

    def _grid(self, problem: Problem, resolution: tuple[int, ...] | None = None) -> Grid:
        from banach_plugins.sources.grids import output_grid

        return output_grid(problem.output.domain, resolution or self.resolution)

    def _drawn(self, problem: Problem, name: str, seed: int = 0) -> Inputs:
        from banach_plugins.sources.equation.modules import Inputs

        return Inputs.drawn(
            name, problem, self._measures(problem), (self.seed, _STREAMS[name], seed)
        )

    def _solved(
        self, problem: Problem, name: str, count: int, resolution: tuple[int, ...] | None = None
    ) -> Pairs:
        grid = self._grid(problem, resolution)
        return self._drawn(problem, name).solved(problem, grid, count, self.tolerance)

    def _unsolved(self, problem: Problem, name: str, count: int, seed: int = 0) -> Functions:
        from banach_plugins.sources.equation.modules import input_grid_for

        grid = input_grid_for(self._grid(problem), problem)
        return self._drawn(problem, name, seed).on(grid, count, problem.input.channels)

    def _read_test_input(self, problem: Problem) -> Functions:
        from banach.io import read_functions

        with under_key("test_input"):
            return read_functions(parts_of(self.test_input), problem.input, stream=False).functions
