"""The base of sources that solve an equation for random inputs."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from banach.components.sources import Problem, Source
from banach.settings import Count, Resolution, Seed

if TYPE_CHECKING:
    import numpy as np

    from banach.data.pairs import Pairs
    from banach.geometry.grids import Floats, Grid

#: With this many, an interval's coverage has a standard error of about one in a hundred.
_MOST_CALIBRATION_SAMPLES = 500


class GeneratedSource(Source):
    """Generates pairs in parallel, and caches them by the hash of their recipe."""

    #: Raise this when `generate` changes, so that cached data are not reused.
    revision: ClassVar[int] = 1

    samples: Count = 1000
    """The number of pairs for training and validation."""
    test_samples: Count = 200
    """The number of further pairs for testing."""
    resolution: Resolution = 256
    """Points on each axis."""
    seed: Seed = 0
    """Decides the functions, which are the same at every resolution."""

    @abstractmethod
    def generate(
        self, rng: "np.random.Generator", input_grid: "Grid", output_grid: "Grid"
    ) -> "tuple[Floats, Floats]":
        """One pair, each of shape (channel, *grid.shape). It is called from several threads.

        What is drawn from `rng` must not depend on the grids.
        """

    def training_pairs(self, problem: Problem) -> "Pairs":
        from banach.io.cache import generated_pairs

        return generated_pairs(self, problem, "training", self.samples, (self.resolution,))

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> "Pairs":
        from banach.io.cache import generated_pairs

        shape = resolution or (self.resolution,)
        return generated_pairs(self, problem, "test", self.test_samples, shape)

    def calibration_pairs(self, problem: Problem) -> "Pairs | None":
        from banach.io.cache import generated_pairs

        count = min(self.samples // 2 + 1, _MOST_CALIBRATION_SAMPLES)
        return generated_pairs(self, problem, "calibration", count, (self.resolution,))
