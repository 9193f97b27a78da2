from __future__ import annotations

from typing import TYPE_CHECKING, final

from banach import BanachError
from banach.components import KnownArray, KnownArrays, Problem, StoredArray, StoredArrays, parts_of
from banach.errors import under_key
from banach.io import RecordedTrajectories
from banach.spaces import KNOWN_ROLES, Layout, Stepping, check_order
from banach_plugins.sources.files.settings import check_arrays, layout_of

if TYPE_CHECKING:
    from banach.data import Trajectories


@final
class TrajectoryFiles(RecordedTrajectories):
    """States over time in your own files. The operator takes each state to the next.

    Arrays have the axes (sample, time, domain axes, channel), where a sample is a run. Runs may
    differ in length: in files of their own, or padded with NaN. For a longer step, use
    `select: {time: "::5"}`. An array with no axis of samples holds for all runs.
    """

    kind = "trajectories"

    states: StoredArrays
    """One array, or a list whose channels are joined."""
    parameters: KnownArrays = ()
    """Numbers that each run has, such as a viscosity: arrays, or the columns of a table."""
    static: KnownArrays = ()
    """Fields that never change, such as a depth."""
    forcing: KnownArrays = ()
    """Fields or numbers that are known at the time of every state, such as an inflow."""
    stream: bool | None = None
    """Whether to read batches from disk as they are needed. By default, over 512 MiB they are."""

    def stepping(self) -> Stepping:
        names = {
            role: tuple(name for array in self.stored_known(role) for name in array.channel_names)
            for role in KNOWN_ROLES
        }
        arrays = (array for role in KNOWN_ROLES for array in self.stored_known(role))
        vectors = tuple(array.channel_names for array in arrays if array.vector)
        return Stepping(self.history, **names, vectors=vectors, uneven=self.uneven)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        with under_key("states"):
            if not self.states:
                raise BanachError("expected at least one array")
            check_arrays(self.states, problem.output)
        taken: set[str] = set()
        for role in KNOWN_ROLES:
            for index, array in enumerate(self.stored_known(role)):
                with under_key(role, index):
                    if array.axes is not None:
                        check_order(array.axes, problem.output)
                    if taken & set(array.channel_names):
                        message = "another parameter, static field or forcing has the same name"
                        raise BanachError(message, hint="give it one, as in `channels: [inflow]`")
                taken.update(array.channel_names)

    def layouts(self) -> tuple[Layout, Layout]:
        return layout_of(self.states), layout_of(self.states)

    def stored_output(self) -> tuple[StoredArray, ...]:
        return self.stored_input()

    def stored_input(self) -> tuple[StoredArray, ...]:
        return parts_of(self.states)

    def stored_known(self, role: str) -> tuple[KnownArray, ...]:
        return parts_of(getattr(self, role))

    def trajectories(self, problem: Problem) -> Trajectories:
        from banach_plugins.sources.trajectories.modules import read_files

        known = {role: self.stored_known(role) for role in KNOWN_ROLES}
        by_name = self.join == "names"
        return read_files(self.stored_input(), known, problem, by_name=by_name, stream=self.stream)
