"""The base of sources that solve an equation for random inputs."""

from abc import abstractmethod
from collections.abc import Callable, Set
from typing import TYPE_CHECKING, ClassVar

from banach.components.sources import Problem, Source
from banach.errors import BanachError
from banach.settings import Count, Resolution, Seed

if TYPE_CHECKING:
    import numpy as np

    from banach.data.pairs import Pairs
    from banach.geometry.grids import Floats, Grid

MAX_BYTES = 2**33

#: With this many, an interval's coverage has a standard error of about one in a hundred.
_MOST_CALIBRATION_SAMPLES = 500
#: Each split draws from random streams of its own.
_STREAMS = {"training": 0, "test": 1, "calibration": 2}
#: These settings do not change what `generate` gives for a sample's number and grids.
_NOT_IN_RECIPE = {"samples", "test_samples", "resolution", "symmetries", "output_noise"}


class GeneratedSource(Source):
    """A source that makes each pair from a random generator. Derive from it, and write `generate`.

    Pairs are generated in parallel and cached on disk. A pair depends only on the settings, its
    split and its number, so a small set is the start of any larger one.
    """

    is_generated = True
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
        """Make one pair. This is called from several threads at once.

        Args:
            rng: The only source of randomness. What is drawn from it must not depend on the grids,
                so that every resolution samples the same functions.
            input_grid: The evenly spaced grid to give the input on.
            output_grid: The same for the output.

        Returns:
            The input and the output, each of shape (channel, *grid.shape).
        """

    def training_pairs(self, problem: Problem) -> "Pairs":
        return self._pairs(problem, "training", self.samples, (self.resolution,))

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> "Pairs":
        return self._pairs(problem, "test", self.test_samples, resolution or (self.resolution,))

    def calibration_pairs(self, problem: Problem) -> "Pairs | None":
        count = min(self.samples // 2 + 1, _MOST_CALIBRATION_SAMPLES)
        return self._pairs(problem, "calibration", count, (self.resolution,))

    def _pairs(self, problem: Problem, split: str, count: int, shape: tuple[int, ...]) -> "Pairs":
        # Imported here, so that validating a spec loads neither NumPy nor JAX.
        from banach.data.functions import Functions
        from banach.data.pairs import Pairs
        from banach.geometry.grids import Grid

        input_grid = Grid.of(problem.input.domain, shape)
        output_grid = Grid.of(problem.output.domain, shape)
        values = (
            input_grid.size * problem.input.channels + output_grid.size * problem.output.channels
        )
        if 8 * count * values > MAX_BYTES:
            raise BanachError(
                f"{count} pairs on a grid of {input_grid} are past the limit of "
                f"{MAX_BYTES // 2**30} GiB",
                hint="ask for fewer samples or a lower resolution",
            )
        inputs, outputs = self._samples(
            lambda rng: self.generate(rng, input_grid, output_grid),
            split,
            count,
            depends_on=(problem.input, problem.output, (input_grid, output_grid)),
        )
        return Pairs(Functions(inputs, input_grid), Functions(outputs, output_grid))

    def _samples(
        self,
        make: "Callable[[np.random.Generator], tuple[Floats, Floats]]",
        split: str,
        count: int,
        *,
        depends_on: tuple[object, ...],
        ignored: Set[str] = frozenset(),
    ) -> "tuple[Floats, Floats]":
        """A split's first samples, of two arrays each. Settings that are `ignored` change none."""
        import numpy as np

        from banach.io.cache import cached_samples

        def numbered(number: int) -> "tuple[Floats, Floats]":
            sample = make(np.random.default_rng([self.seed, _STREAMS[split], number]))
            if not all(np.isfinite(array).all() for array in sample):
                raise BanachError(f"the solver gave NaN or infinity for {split} sample {number}")
            return sample

        settings = self.model_dump_json(exclude={*_NOT_IN_RECIPE, *ignored})
        return cached_samples(
            numbered,
            count,
            name=self.kind,
            recipe=repr((self.revision, settings, *depends_on, split)),
            title=f"Generating {self.kind} {split} data",
        )
