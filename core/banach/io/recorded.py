"""The base of sources whose trajectories the user gives: in files, or in Python."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Literal

from banach.components.sources import Problem, TrajectorySource
from banach.errors import BanachError
from banach.settings import Fraction, Seed

if TYPE_CHECKING:
    from banach.data.pairs import Pairs
    from banach.data.trajectories import Trajectories

#: With fewer runs than this, the latest times are held out.
_ENOUGH_RUNS = 5


class RecordedTrajectories(TrajectorySource):
    """A fixed set of runs, of which a share is held out for testing."""

    uneven: bool = False
    """Whether the time between states varies. Each step's length is then an input. Otherwise
    uneven times are refused."""
    split: Literal["trajectory", "time"] | None = None
    """Whether whole trajectories are held out, or the latest times. By default, trajectories if
    there are five or more."""
    test: Fraction = 0.2
    """The share held out for testing."""
    join: Literal["names", "order"] = "names"
    """Whether the runs of several arrays are joined by their names or ids, where they have any."""
    seed: Seed = 0
    """Decides which trajectories are held out."""

    @abstractmethod
    def trajectories(self, problem: Problem) -> "Trajectories":
        """Every run, whether held out or not."""

    def training_pairs(self, problem: Problem) -> "Pairs":
        return self._split(problem)[0]

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> "Pairs":
        from banach.io.pairing import subsampled

        pairs = self._split(problem)[1]
        if len(pairs) == 0:
            raise BanachError("no steps were held out", hint="give a share above 0", key=("test",))
        return subsampled(pairs, resolution) if resolution else pairs

    def _split(self, problem: Problem) -> "tuple[Pairs, Pairs]":
        from banach.data.pairs import Pairs

        runs = self.trajectories(problem)
        in_time = self.split == "time" if self.split else len(runs) < _ENOUGH_RUNS
        return Pairs.of(runs, in_time=in_time).split(self.test, seed=self.seed)
