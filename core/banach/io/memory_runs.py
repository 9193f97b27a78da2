"""The source of trajectories that are given in Python, with no file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self, final

from pydantic import PrivateAttr

from banach.components.sources import Problem
from banach.errors import BanachError, under_key
from banach.io.memory import is_scattered
from banach.io.recorded import RecordedTrajectories
from banach.spaces.stepping import KNOWN_ROLES, Stepping
from banach.spaces.types import Layout

if TYPE_CHECKING:
    from banach.data.trajectories import Trajectories
    from banach.io.python_runs import PythonRuns


@final
class RunsInMemory(RecordedTrajectories):
    """Trajectories given in Python, as in `banach.train(spec, data=dataset)`.

    A saved model does not hold the data. All but the keys that `trajectories` has too are found
    from them.
    """

    kind = "trajectory-arrays"

    parameters: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (Pydantic copies it)
    """The name of each array of parameters, with those of its channels."""
    static: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """The same for the fields that never change."""
    forcing: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """The same for the known forcing."""
    vectors: tuple[str, ...] = ()
    """The names of those arrays whose channels are the components of a vector."""
    scattered: bool = False
    """Whether the states are at scattered points."""

    _held: "PythonRuns | None" = PrivateAttr(None)

    @classmethod
    def section_for(cls, runs: "PythonRuns", sections: Mapping[str, Any]) -> dict[str, Any]:
        """The `data` section of a spec with these other `sections`, if its data are `runs`."""
        written = sections.get("data")
        settings = written if isinstance(written, dict) else {}
        section = {key: value for key, value in settings.items() if key in cls.model_fields}
        section["scattered"] = is_scattered(runs.states, sections.get("input"))
        rank = 1 if section["scattered"] else len(sections.get("input", {}).get("domain", ()))
        section["vectors"] = [*settings.get("vectors", ()), *runs.vectors]
        known = {role: runs.channel_names(role, rank) for role in KNOWN_ROLES}
        return section | known | {"kind": cls.kind}

    def holding(self, runs: "PythonRuns") -> Self:
        """A copy that supplies `runs`."""
        source = self.model_copy()
        source._held = runs
        return source

    def stepping(self) -> Stepping:
        arrays = self.parameters | self.static | self.forcing
        names = {role: sum(getattr(self, role).values(), ()) for role in KNOWN_ROLES}
        vectors = tuple(channels for name, channels in arrays.items() if name in self.vectors)
        return Stepping(self.history, **names, vectors=vectors, uneven=self.uneven)

    def layouts(self) -> tuple[Layout, Layout]:
        return ("points", "points") if self.scattered else ("grid", "grid")

    def trajectories(self, problem: Problem) -> "Trajectories":
        from banach.io.known import Known
        from banach.io.opening import LabelledArray
        from banach.io.trajectories import align_runs, read_trajectories

        if self._held is None:
            raise BanachError(
                "the model was trained on data given in Python, which it does not hold",
                hint="give them again as `data`, or name files with --set",
            )
        with under_key("states"):
            states = self._held.state_arrays(problem.output)
            runs = align_runs(states, problem.output, by_name=self.join == "names", stream=False)
        known = {
            role: [
                Known(LabelledArray.of(self._held.known[role][name], name), channels)
                for name, channels in getattr(self, role).items()
            ]
            for role in KNOWN_ROLES
        }
        return read_trajectories(runs, known, problem)
