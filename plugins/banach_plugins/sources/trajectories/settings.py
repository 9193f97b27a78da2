from __future__ import annotations

from typing import TYPE_CHECKING, Literal, final

from banach import BanachError, Source
from banach.components import Problem, StoredArray, StoredArrays, parts_of
from banach.errors import under_key
from banach.settings import Fraction, Seed
from banach.spaces import Layout
from banach_plugins.sources.files.settings import check_arrays, layout_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from banach.data import Functions, Pairs
    from banach_plugins.sources.trajectories.modules import Steps


@final
class Trajectories(Source):
    """States over time in your own files. The operator takes each state to the next.

    Arrays have the axes (sample, time, domain axes, channel), where a sample is a trajectory. For a
    longer step, use `select: {time: "::5"}`. Of new trajectories, `predict` reads the last state.
    """

    kind = "trajectories"

    states: StoredArrays
    """One array, or a list whose channels are joined."""
    split: Literal["trajectory", "time"] | None = None
    """Whether whole trajectories are held out, or the latest times. By default, trajectories if
    there are five or more."""
    test: Fraction = 0.2
    """The share held out for testing."""
    seed: Seed = 0
    """Decides which trajectories are held out."""
    stream: bool | None = None
    """Whether to read batches from disk as they are needed. By default, over 512 MiB they are."""

    def check(self, problem: Problem) -> None:
        if problem.input != problem.output or "time" in problem.input.domain.names:
            message = "expected the output's space to be the input's, with no axis named time"
            raise BanachError(message, hint="leave `output` out; the domain is one state's")
        with under_key("states"):
            if not self.states:
                raise BanachError("expected at least one array")
            check_arrays(self.states, problem.input)

    def layouts(self) -> tuple[Layout, Layout]:
        return layout_of(self.states), layout_of(self.states)

    def stored_input(self) -> tuple[StoredArray, ...]:
        return tuple(
            array.model_copy(update={"select": array.select | {"time": -1}})
            for array in parts_of(self.states)
        )

    def training_pairs(self, problem: Problem) -> Pairs:
        return self._read(problem).training

    def test_pairs(self, problem: Problem, resolution: tuple[int, ...] | None) -> Pairs:
        from banach.io import subsampled

        pairs = self._read(problem).test
        if len(pairs) == 0:
            raise BanachError("no steps were held out", hint="give a share above 0", key=("test",))
        return subsampled(pairs, resolution) if resolution else pairs

    def test_trajectories(self, problem: Problem) -> Sequence[Functions]:
        return self._read(problem).test_states

    def _read(self, problem: Problem) -> Steps:
        from banach.io import read_functions
        from banach_plugins.sources.trajectories.modules import split_steps

        with under_key("states"):
            states = read_functions(
                parts_of(self.states), problem.input, leading=("sample", "time"), stream=self.stream
            )
            return split_steps(states, self.split, self.test, self.seed)
