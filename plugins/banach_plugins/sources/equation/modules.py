"""Makes sets of inputs, and of solved pairs, from inputs that are functions."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from banach import BanachError, Grid
from banach.components import Problem
from banach.data import Functions, Pairs
from banach.geometry import Floats
from banach.io import cached_samples
from banach_plugins.measures.random_fields import GridFunction
from banach_plugins.measures.settings import InputMeasure
from banach_plugins.sources.equation.inputs import meeting_at_corners, on_grid, through_samples

#: Raise this when the solver's results change, so that cached data are not reused.
_REVISION = 1
_MAX_BYTES = 2**33


@final
@dataclass(frozen=True)
class Inputs:
    """Numbered inputs, each of which can be evaluated on any grid.

    Attributes:
        name: What messages call them, such as `test`.
        channels_of: Gives the channels of the input with a number.
        recipe: Text that says all that they depend on.
    """

    name: str
    channels_of: Callable[[int], Sequence[GridFunction]]
    recipe: str

    @classmethod
    def drawn(
        cls, name: str, problem: Problem, measures: Mapping[str, InputMeasure], seed: Sequence[int]
    ) -> "Inputs":
        """Draws from each channel's measure. A draw depends only on `seed` and its number."""

        def channels_of(number: int) -> list[GridFunction]:
            assert problem.physics is not None
            rng = np.random.default_rng([*seed, number])
            channels = [each.draw(rng, problem.input.domain) for each in measures.values()]
            return meeting_at_corners(channels, problem.physics, problem.output.domain)

        return cls(name, channels_of, repr((measures, seed)))

    @classmethod
    def sampled(cls, name: str, functions: Functions) -> "Inputs":
        """The functions through given samples."""
        values, grid = np.ascontiguousarray(functions.loaded().values, float), functions.grid
        return cls(
            name,
            lambda number: [through_samples(channel, grid) for channel in values[number]],
            repr((hashlib.sha256(values.data).hexdigest(), grid)),
        )

    def on(self, grid: Grid, count: int, channels: int) -> Functions:
        """The first `count` of them on a grid."""
        _check_size(count, channels * grid.size)
        values = np.empty((count, channels, *grid.shape))
        for number in range(count):
            values[number] = self._finite(on_grid(self.channels_of(number), grid), number)
        return Functions(values, grid)

    def solved(self, problem: Problem, grid: Grid, count: int, tolerance: float) -> Pairs:
        """The first `count` of them, with their outputs on `grid`. These are cached on disk."""
        input_grid = input_grid_for(grid, problem)
        _check_size(count, problem.output.channels * grid.size)
        if count == 0:
            outputs = np.empty((0, problem.output.channels, *grid.shape))
            return Pairs(self.on(input_grid, 0, problem.input.channels), Functions(outputs, grid))

        def generate(number: int) -> tuple[Floats, Floats]:
            # Diffrax is slow to import, and cached pairs do not need it.
            from banach_plugins.sources.equation.refinement import solve

            channels = self.channels_of(number)
            values = self._finite(on_grid(channels, input_grid), number)
            try:
                return values, solve(problem, channels, grid, tolerance)
            except BanachError as error:
                error.message = f"for {self.name} input {number}, {error.message}"
                raise

        recipe = (_REVISION, self.recipe, _formulas(problem), input_grid, grid, tolerance)
        given, solved = cached_samples(
            generate,
            count,
            name="equation",
            recipe=repr(recipe),
            title=f"Solving for the {self.name} inputs",
        )
        return Pairs(Functions(given, input_grid), Functions(solved, grid))

    def _finite(self, values: Floats, number: int) -> Floats:
        if not np.isfinite(values).all():
            hint = "look in its `formula` for a root or logarithm of a negative number"
            raise BanachError(
                f"{self.name} input {number} is not finite", hint=hint, key=("inputs",)
            )
        return values


def input_grid_for(grid: Grid, problem: Problem) -> Grid:
    """The input's grid, with as many points as the output's `grid` on each of its axes."""
    points = dict(zip(grid.domain.names, grid.shape, strict=True))
    return Grid(problem.input.domain, tuple(points[name] for name in problem.input.domain.names))


def _formulas(problem: Problem) -> object:
    """The equations and conditions, without what only says where the spec has them."""
    assert problem.physics is not None
    parts: list[Any] = [*problem.physics.equations, *problem.physics.conditions]
    return [replace(each, key=()) for each in parts], problem.physics.time


def _check_size(count: int, values: int) -> None:
    if 8 * count * values > _MAX_BYTES:
        raise BanachError(
            f"{count} functions of {values} values are past the limit of {_MAX_BYTES // 2**30} GiB",
            hint="ask for fewer samples or a lower resolution",
        )
