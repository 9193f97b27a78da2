"""The base of sources that simulate a system over time, from random starts."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from banach.components.sources import Problem, TrajectorySource
from banach.errors import BanachError
from banach.io.generated import MAX_BYTES, GeneratedSource
from banach.settings import Count

if TYPE_CHECKING:
    import numpy as np

    from banach.data.pairs import Pairs
    from banach.data.runs import Run
    from banach.geometry.grids import Floats, Grid

#: These settings do not change what `simulate` gives for a run's number, grid and length.
_NOT_IN_RECIPE = {"calibration_samples", "frames", "test_frames", "history"}


class GeneratedTrajectories(GeneratedSource, TrajectorySource):
    """A source that makes each run from a random generator. Derive from it, and write `simulate`.

    Training, calibration and test runs are drawn apart, made in parallel and cached on disk. If
    the runs have parameters, static fields or forcing, name them in `stepping`.
    """

    samples: Count = 40
    """The number of runs for training and validation."""
    test_samples: Count = 20
    """The number of further runs for testing."""
    calibration_samples: Count = 20
    """The number of further runs on which intervals are calibrated."""
    frames: Count = 50
    """The number of states in a run."""
    test_frames: Count | None = None
    """The number of states in a test run. By default, `frames`."""

    @property
    @abstractmethod
    def frame_interval(self) -> float:
        """The time between two states."""

    @abstractmethod
    def simulate(self, rng: "np.random.Generator", grid: "Grid", frames: int) -> "Run":
        """Make one run. This is called from several threads at once.

        Args:
            rng: The only source of randomness. What is drawn from it must depend neither on the
                grid nor on the number of frames.
            grid: The evenly spaced grid to give the fields on.
            frames: The number of states.
        """

    def check(self, problem: Problem) -> None:
        super().check(problem)
        for key in ("frames", "test_frames"):
            if (getattr(self, key) or self.frames) <= self.history:
                message = f"expected more frames than the history of {self.history}"
                raise BanachError(message, key=(key,))

    def generate(
        self, rng: "np.random.Generator", input_grid: "Grid", output_grid: "Grid"
    ) -> "tuple[Floats, Floats]":
        """A run's first step, on which `banach check` tests the source."""
        import numpy as np

        from banach.data.runs import trajectories_of

        over_time, constants = self.simulate(rng, input_grid, self.history + 1).packed(input_grid)
        runs = trajectories_of(over_time[None], constants[None], input_grid, self.stepping())
        step = runs.windows(1)
        return np.asarray(step.inputs().values)[0], step.outputs().on(output_grid).values[0]

    def calibration_pairs(self, problem: Problem) -> "Pairs | None":
        return self._pairs(problem, "calibration", self.calibration_samples, (self.resolution,))

    def _pairs(self, problem: Problem, split: str, count: int, shape: tuple[int, ...]) -> "Pairs":
        from banach.data.pairs import Pairs
        from banach.data.runs import trajectories_of
        from banach.geometry.grids import Grid

        grid, stepping = Grid.of(problem.output.domain, shape), self.stepping()
        frames = self.test_frames or self.frames if split == "test" else self.frames
        channels = problem.output.channels + len(stepping.forcing)
        if 8 * count * frames * channels * grid.size > MAX_BYTES:
            raise BanachError(
                f"{count} runs of {frames} frames on a grid of {grid} are past the limit of "
                f"{MAX_BYTES // 2**30} GiB",
                hint="ask for fewer samples, fewer frames or a lower resolution",
            )
        over_time, constants = self._samples(
            lambda rng: self.simulate(rng, grid, frames).packed(grid),
            split,
            count,
            depends_on=(problem.output, grid, frames),
            ignored=_NOT_IN_RECIPE,
        )
        found = (*over_time.shape[1:3], constants.shape[1])
        expected = (frames, channels, len(stepping.static) + len(stepping.parameters))
        if found != expected:
            raise BanachError(
                f"expected the frames, the channels of state and forcing, and the constants of a "
                f"run to number {expected}, but '{self.kind}' gave {found}",
                hint="check the input's `channels`, and the source's `stepping`",
            )
        return Pairs.of(trajectories_of(over_time, constants, grid, stepping, self.frame_interval))
