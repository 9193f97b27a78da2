"""Answers for the decoder `viscosity`: by characteristics where they are right, else on a grid."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, final

import numpy as np

from banach import BanachError, Grid, Operator, RefusalError, Sampled
from banach.geometry import Mesh
from banach.operator import Answer, Paths, Predictor, Question
from banach_plugins.hamilton_jacobi.answers.differences import differenced
from banach_plugins.hamilton_jacobi.answers.on_grid import OnGrid
from banach_plugins.hamilton_jacobi.answers.paths import optimal_paths
from banach_plugins.hamilton_jacobi.control.game import Game
from banach_plugins.hamilton_jacobi.equation import Equation
from banach_plugins.hamilton_jacobi.grid.settings import GridSolver
from banach_plugins.hamilton_jacobi.initial import Formula, InitialData, Samples
from banach_plugins.hamilton_jacobi.min_plus.solving import by_characteristics
from banach_plugins.hamilton_jacobi.solution import Solution, UnusableDataError
from banach_plugins.hamilton_jacobi.source.settings import HamiltonJacobi

_log = logging.getLogger(__name__)


@final
@dataclass(frozen=True)
class BestMethod(Predictor):
    """Chooses the method for each input and time, and says which it was.

    Attributes:
        source: The equation's settings.
        grid: The grid on which initial data that are an expression are answered by default.
        method: `auto`, or the only method to use.
        solver: The grid solver.
    """

    source: HamiltonJacobi
    grid: Grid
    method: Literal["auto", "characteristics", "grid"]
    solver: GridSolver

    @property
    def extras(self) -> tuple[str, ...]:
        return ("error", "gradient", *(("control",) if self.source.system else ()))

    @property
    def has_own_input(self) -> bool:
        return self.source.formula(self.grid.domain) is not None

    def answer(
        self, operator: Operator, function: Sampled | None, query: Mesh, question: Question
    ) -> list[Answer]:
        times = question.times or (self.source.time,)
        with_gradient = bool({"gradient", "control"}.intersection(question.extras))
        solutions: dict[float, Solution] = {}
        refusal = None
        # Whatever stops the characteristics at one time also stops them later, as a rule.
        for time in sorted(times, key=lambda each: abs(each - self.source.start)):
            if time != self.source.start and (refusal or self.method == "grid"):
                break
            solve = partial(self._by_characteristics, operator, function, time)
            try:
                solutions[time] = differenced(solve, query) if with_gradient else solve(query)
            except RefusalError as error:
                if self.method == "characteristics":
                    raise
                _log.info("Turning to the grid, since %s", error.message)
                refusal = error
        for backward in (False, True):
            rest = [t for t in times if t not in solutions and (t < self.source.start) == backward]
            if rest:
                solutions |= self._by_grid(function, rest, query, refusal, with_gradient)
        return [self._answer(solutions[time], time, query, question.extras) for time in times]

    def paths(self, operator: Operator, function: Sampled | None, query: Mesh) -> Paths:
        if isinstance(query, Grid):
            raise BanachError("expected the points that paths start from", hint="give `points`")
        time = self.source.time
        problem = self._on_grid(function, time)
        return optimal_paths(problem, self._game(time), np.asarray(query.coordinates, float))

    def _by_characteristics(
        self, operator: Operator, function: Sampled | None, time: float, query: Mesh
    ) -> Solution:
        if time == self.source.start:
            data = self._data(function)
            return Solution(data.at(np.asarray(query.coordinates, float)), data.error, "the input")
        initial = self._formula() if function is None else function
        equation = self._equation(time)
        return by_characteristics(operator, equation, initial, query, self.source.tolerance)

    def _by_grid(
        self,
        function: Sampled | None,
        times: Sequence[float],
        query: Mesh,
        refusal: RefusalError | None,
        with_gradient: bool,
    ) -> dict[float, Solution]:
        """Solutions at times that all lie on one side of the start, from one run."""
        times = sorted(times, key=lambda each: abs(each - self.source.start))
        problem = self._on_grid(function, times[-1])
        try:
            snapshots = problem.snapshots([abs(time - self.source.start) for time in times])
            solutions = [problem.solution(each, query, with_gradient) for each in snapshots]
        except RefusalError as error:
            if refusal is not None:
                error.message = f"{refusal.message}; and with the grid solver, {error.message}"
            raise
        return dict(zip(times, solutions, strict=True))

    def _answer(self, solution: Solution, time: float, query: Mesh, names: Sequence[str]) -> Answer:
        extras = {}
        if "error" in names:
            extras["error"] = np.broadcast_to(solution.error, query.shape)
        if "gradient" in names:
            assert solution.gradient is not None
            for axis, slope in zip(query.domain.names, solution.gradient, strict=True):
                extras[f"gradient_{axis}"] = slope
        if "control" in names and (game := self._game(time)):
            assert solution.gradient is not None
            extras |= game.best_inputs(np.asarray(query.coordinates), solution.gradient, time)
        notes: dict[str, float | str] = {
            "method": solution.method,
            "error_estimate": float(np.max(solution.error)),
        }
        return Answer(solution.values[None], extras, notes, solution.warning)

    def _on_grid(self, function: Sampled | None, time: float) -> OnGrid:
        return OnGrid(
            self.solver,
            self._equation(time),
            self._data(function),
            (self.grid if function is None else function.grid).shape,
            self.source.tolerance,
            is_of_sets=self.source.tube or self.source.system is not None,
        )

    def _equation(self, time: float) -> Equation:
        return self.source.model_copy(update={"time": time}).equation_on(self.grid.domain)

    def _game(self, time: float) -> Game | None:
        if self.source.system is None:
            return None
        start = self.source.start
        backward = (self.source.time if time == start else time) < start
        return self.source.system.game(self.grid.domain, backward=backward)

    def _formula(self) -> Formula:
        formula = self.source.formula(self.grid.domain)
        assert formula is not None
        return formula

    def _data(self, function: Sampled | None) -> InitialData:
        if function is None:
            return self._formula()
        values = np.asarray(function.values[0], float)
        if not np.isfinite(values).all():
            hint = "remove or repair its NaN and infinite values"
            raise UnusableDataError("the input is not finite", hint=hint)
        return Samples(function.grid, values)
