"""What the sources of trajectories on a periodic box have in common."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from banach import BanachError, GeneratedTrajectories
from banach.components import Problem
from banach.settings import NonNegative, Positive, Resolution

if TYPE_CHECKING:
    import numpy as np

    from banach import Grid
    from banach.data import Run
    from banach.geometry import Floats
    from banach_plugins.sources.evolution.integration import Equation

_MOST_WARMUP_FRAMES = 100_000


class Evolution(GeneratedTrajectories):
    """Runs of an equation on a periodic line or square, whose side is the domain's.

    The solver has a grid of its own, so every `resolution` samples the same runs.
    """

    #: The numbers of axes that the equation may have.
    dimensions: ClassVar[tuple[int, ...]] = (1,)
    channels: ClassVar[int] = 1
    #: The share of a frame's norm in the solver's shortest waves at which it doubles its points.
    tolerance: ClassVar[float] = 1e-3

    interval: Positive
    """The time between frames."""
    warmup: NonNegative = 0.0
    """The time before the first frame, rounded up to whole intervals."""
    solver_resolution: Resolution = 128
    """The solver's points on each axis. It doubles them where a run needs more."""

    @abstractmethod
    def draw(
        self, rng: np.random.Generator, length: float, dimension: int
    ) -> tuple[Equation, Floats]:
        """One run's equation, and its initial state on `solver_resolution` points of each axis."""

    def parameters_of(self, equation: Any) -> tuple[float, ...]:
        """The numbers that differ between runs, in the order of `stepping().parameters`."""
        return ()

    @property
    def frame_interval(self) -> float:
        return self.interval

    def check(self, problem: Problem) -> None:
        super().check(problem)
        state, axes = problem.output, problem.output.domain.axes
        is_box = len(axes) in self.dimensions and all(
            axis.periodic and math.isclose(axis.length, axes[0].length) for axis in axes
        )
        if not is_box or state.channels != self.channels:
            shapes = " or ".join({1: "line", 2: "square"}[each] for each in self.dimensions)
            raise BanachError(
                f"expected {self.channels} channel(s) on a periodic {shapes}, found {state}",
                hint="set input.periodic to true, give the axes one length, and leave `output` out",
            )
        if self.warmup > _MOST_WARMUP_FRAMES * self.interval:
            message = f"expected at most {_MOST_WARMUP_FRAMES} intervals, found {self.warmup:g}"
            raise BanachError(message, key=("warmup",))
        if self.solver_resolution < 32:
            message = f"expected at least 32, found {self.solver_resolution}"
            raise BanachError(message, key=("solver_resolution",))

    def simulate(self, rng: np.random.Generator, grid: Grid, frames: int) -> Run:
        from banach.data import Run
        from banach_plugins.sources.evolution.integration import integrate

        equation, initial = self.draw(rng, grid.domain.axes[0].length, grid.domain.dimension)
        first = math.ceil(self.warmup / self.interval - 1e-9)
        states = integrate(
            equation,
            initial,
            grid,
            interval=self.interval,
            frames=range(first, first + frames),
            tolerance=self.tolerance,
        )
        return Run(states, parameters=self.parameters_of(equation))
