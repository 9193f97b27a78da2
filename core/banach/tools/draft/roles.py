"""What each axis of an array is for: samples, times, channels or space."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, final

from banach.errors import BanachError
from banach.io.axes import role_of
from banach.tools.draft.arrays import Array
from banach.tools.draft.coordinates import SPACE_WORDS, vectors_beside
from banach.tools.draft.evidence import neighbours_are_unrelated, scales_are_unlike

#: A `single` axis has one entry. None is an axis that is not understood yet.
Role: TypeAlias = Literal["sample", "time", "channel", "space", "single"] | None

#: An axis no longer than this, with no labels, holds channels.
MOST_CHANNELS = 4
#: An axis no longer than this may hold channels, if its values say so.
_MOST_LIKELY_CHANNELS = 32
_COUNTING: tuple[Role, ...] = ("sample", "time", "channel")


@final
@dataclass(eq=False)
class Layout:
    """An array with the role of each of its axes, which is filled in step by step."""

    array: Array
    roles: list[Role]

    @classmethod
    def from_labels(cls, array: Array) -> Self:
        """The roles that the user's names or the file's names give."""
        layout = cls(array, [_labelled_role(array, axis) for axis in range(array.data.ndim)])
        for role in _COUNTING:
            axes = layout.axes(role)
            longer = [axis for axis in axes if array.shape[axis] > 1]
            if len(longer) > 1:
                names = " and ".join(repr(array.name_of(axis)) for axis in longer)
                raise BanachError(
                    f"{array} has the axes {names}, and only one can be the {role} axis",
                    hint="merge them, or write the spec with an index for one under `select`",
                )
            for axis in set(axes) - set(longer or axes[:1]):
                layout.roles[axis] = "single"
        return layout

    def axes(self, *roles: Role) -> list[int]:
        """The axes that have one of these roles."""
        return [axis for axis, role in enumerate(self.roles) if role in roles]

    def sizes(self, *roles: Role) -> list[int]:
        """The lengths of those axes."""
        return [self.array.shape[axis] for axis in self.axes(*roles)]

    @property
    def first_axis(self) -> int | None:
        """The first axis of more than one entry."""
        return next((axis for axis, size in enumerate(self.array.shape) if size > 1), None)

    def has_coordinates(self, axis: int) -> bool:
        """Whether the file has a vector that is named as coordinates and fits the axis."""
        return any(line.word for line in vectors_beside(self.array, self.array.shape[axis]))

    def option(
        self, assumed: dict[int, Role] | None = None, names: dict[int, str] | None = None
    ) -> str:
        """The option that names the axes, if some have the `assumed` roles or these `names`."""
        roles = [(assumed or {}).get(axis, role) for axis, role in enumerate(self.roles)]
        small = [
            axis
            for axis, role in enumerate(roles)
            if role is None and self.array.shape[axis] <= MOST_CHANNELS
        ]
        if small and "channel" not in roles:
            roles[small[-1]] = "channel"
        known = [
            (names or {}).get(axis) or self._suggested_name(axis, role)
            for axis, role in enumerate(roles)
        ]
        spare = (name for name in "xyzabcd" if name not in known)
        order = ",".join(name or next(spare, "other") for name in known)
        return f"--{self.array.side}-axes {order}"

    def _suggested_name(self, axis: int, role: Role) -> str | None:
        if role in _COUNTING:
            return role
        if role == "single":
            return f"unused{axis}"
        name, size = self.array.name_of(axis), self.array.shape[axis]
        if name and name.isascii() and name.isidentifier():
            return name
        words = [line.word for line in vectors_beside(self.array, size) if line.word in SPACE_WORDS]
        is_only = len(words) == 1 and self.array.shape.count(size) == 1
        return words[0] if is_only else None


def question(message: str, answers: Sequence[str]) -> BanachError:
    """An error whose hint has a line for each possible answer."""
    lines = list(answers)
    if any(re.search(r",x,y|x,y,", answer) for answer in answers):
        lines.append("axes count from 0; write x and y in the order in which they are stored")
    return BanachError(message, hint=";\n        ".join(lines))


def is_point_axis(array: Array, axis: int) -> bool:
    return role_of(array.name_of(axis) or "") == "point"


def _labelled_role(array: Array, axis: int) -> Role:
    name = array.name_of(axis) or ""
    for role in _COUNTING:
        if role_of(name) == role:
            return role
    if array.shape[axis] == 1:
        return "single"
    if array.stated_axes or is_point_axis(array, axis) or name.lower() in SPACE_WORDS:
        return "space"
    if axis == 1 and array.data.attrs.get("is_function"):
        return "space"
    return None


def settle_channels(layout: Layout, field: Layout | None) -> None:
    """Give each axis that is left the role of channels or of space.

    To take points for channels gives no wrong number: each is then learnt on its own scale, and
    no other resolution is offered. The reverse hides small channels behind large ones.

    Args:
        layout: An array whose samples are known.
        field: The largest array of the same side, if that is another one. It is already settled.
    """
    if field is not None and field.axes("space"):
        unexplained = [
            axis
            for axis in layout.axes(None)
            if layout.array.shape[axis] not in field.sizes("space")
        ]
    else:
        unexplained = [axis for axis in layout.axes(None) if _holds_channels(layout, axis)]
    if len(unexplained) + len(layout.axes("channel")) > 1:
        sizes = " and ".join(str(layout.array.shape[axis]) for axis in unexplained)
        assumed: dict[int, Role] = dict.fromkeys(unexplained, "space")
        if not layout.axes("channel"):
            assumed[unexplained[-1]] = "channel"
        raise BanachError(
            f"{layout.array} has the shape {layout.array.shape}, in which the axes of {sizes} "
            "entries may hold channels, and an array has one axis of channels",
            hint="merge the axes that hold channels into one; if the others are in space, say so "
            f"with {layout.option(assumed)}",
        )
    for axis in layout.axes(None):
        layout.roles[axis] = "channel" if axis in unexplained else "space"
    if len(layout.axes("space")) > 3:
        raise BanachError(
            f"{layout.array} of shape {layout.array.shape} has more than the three axes that a "
            "domain can have",
            hint=f"call one of them channel in --{layout.array.side}-axes, or write the spec with "
            "an index for one under `select`",
        )


def _holds_channels(layout: Layout, axis: int) -> bool:
    array, size = layout.array, layout.array.shape[axis]
    coordinate = array.coordinate_of(axis)
    if coordinate is not None:
        is_text = coordinate.dtype.kind in "OUS"
        if coordinate.dtype.kind == "f" or (size > MOST_CHANNELS and not is_text):
            return False
        if is_text and size <= _MOST_LIKELY_CHANNELS:
            return True
    if layout.has_coordinates(axis):
        return False
    if size <= MOST_CHANNELS:
        return True
    is_square = layout.sizes(None, "space").count(size) > 1
    has_others = layout.axes("channel") or min(layout.sizes(None)) <= MOST_CHANNELS
    if size > _MOST_LIKELY_CHANNELS or is_square or has_others:
        return False
    # An array has one axis of channels, so a sign that several axes show means something else.
    axes = layout.axes(None, "space")
    for sign in (scales_are_unlike, neighbours_are_unrelated):
        showing = [each for each in axes if sign(array.excerpt, each)]
        if showing:
            return showing == [axis]
    return False
