"""The `step` section of a spec: how the next state is made from what the stages give."""

from typing import Annotated, final

from pydantic import Tag

from banach.components.sources import Problem
from banach.errors import BanachError, suggest
from banach.settings import ONE_OR_LIST, Settings
from banach.spaces.types import Field

_Channels = Annotated[
    Annotated[bool, Tag("<one>")] | Annotated[tuple[str, ...], Tag("<list>")],
    ONE_OR_LIST,
]


@final
class Step(Settings):
    """How a model of trajectories takes one step. It works with any three stages."""

    increment: bool = True
    """Whether the stages predict the change of the state, and not the next state itself. The
    decoder is then fitted to the changes, so their own size sets its scale."""
    conserve: _Channels = False
    """The channels whose integral, and so whose mean, never changes: a list of the names of
    channels or vectors, or `true` for all. It holds to rounding, by the mesh's quadrature."""
    positive: _Channels = False
    """The channels that are never negative: a list of names, or `true` for all."""

    def check(self, problem: Problem) -> None:
        """Raise a `BanachError` if these settings make no sense for the problem."""
        if problem.stepping is None:
            raise BanachError(
                "only a model of trajectories takes steps",
                hint="leave it out, or give the data as `kind: trajectories`",
            )
        self.flags("positive", problem.output)
        if not any(self.flags("conserve", problem.output)):
            return
        if problem.output.masked or problem.output.form == "scalars":
            raise BanachError(
                f"expected a field with no missing values to integrate, found {problem.output}",
                hint="leave it out, or give only the points that have values, as a mesh",
                key=("conserve",),
            )

    def flags(self, setting: str, state: Field) -> tuple[bool, ...]:
        """For each channel of the state, whether `conserve` or `positive` names it."""
        names = getattr(self, setting)
        if isinstance(names, bool):
            return (names,) * state.channels
        known = {group.name: group.channels for group in state.groups}
        known |= {name: (index,) for index, name in enumerate(state.channel_names)}
        chosen: set[int] = set()
        for name in names:
            if name not in known:
                hint = suggest(name, known, "channels")
                if not state.names:
                    hint = "name the channels under input.channels, or write `true` for all"
                raise BanachError(f"the state has no channel {name!r}", hint=hint, key=(setting,))
            chosen.update(known[name])
        return tuple(index in chosen for index in range(state.channels))
