"""Names the axes of a grid, and finds the coordinates of each."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from banach.errors import BanachError
from banach.spec.space import is_axis_name
from banach.tools.draft.coordinates import (
    TIME_WORDS,
    Line,
    base_name,
    declared_line,
    lines_in_full,
    named_lines,
    vectors_beside,
)
from banach.tools.draft.roles import Layout, is_point_axis

_DEFAULT_NAMES = ("x", "y", "z")


@final
@dataclass(frozen=True)
class NamedAxis:
    """An axis of a grid.

    Attributes:
        name: Its name in the domain.
        line: Its coordinates, if there are any.
        is_sure: False if the coordinates fit several axes, and so only suggest an extent.
    """

    name: str
    line: Line | None = None
    is_sure: bool = True


def name_axes(layout: Layout) -> dict[int, NamedAxis]:
    """Each axis in space, by its place in the stored array. Call `check_unambiguous` first."""
    lines = _own_lines(layout)
    unsure = set()
    for axes, candidates in _open_lines(layout):
        for axis in axes:
            lines[axis] = candidates[0]
        if len(axes) > 1:
            unsure |= set(axes)

    names = {axis: _usable_name(layout, axis) for axis in layout.axes("space")}
    for axis, (word, line) in lines_in_full(layout.array, layout.axes("space")).items():
        if axis not in lines and names[axis] in (None, word):
            names[axis] = word
            # A spec cannot name such an array as coordinates, so its domain must say it all.
            if line.is_even and np.all(np.diff(line.values) > 0):
                lines[axis] = line
    for axis, line in lines.items():
        # One function's grid may be stored as X and another's as Y, though both are along x.
        is_plain = line.word and (len(names) > 1 or base_name(str(line.key)) == line.word)
        if not names[axis] and axis not in unsure and is_plain and line.word not in names.values():
            names[axis] = line.word
    spare = (name for name in _DEFAULT_NAMES if name not in names.values())
    return {
        axis: NamedAxis(name or next(spare), lines.get(axis), axis not in unsure)
        for axis, name in names.items()
    }


def domain_order(axes: dict[int, NamedAxis], other_side: Sequence[str]) -> list[int]:
    """The stored places of the domain's axes, in the domain's order.

    That is the other side's order if it has the same axes. Otherwise x, y and z are in that order,
    as people write points, and any other axes are as they are stored.
    """
    if {axis.name for axis in axes.values()} == set(other_side):
        return sorted(axes, key=lambda place: other_side.index(axes[place].name))
    names = {axis.name.lower() for axis in axes.values()}
    if names <= set(_DEFAULT_NAMES):
        return sorted(axes, key=lambda place: axes[place].name.lower())
    return list(axes)


def check_unambiguous(layouts: Sequence[Layout]) -> None:
    """Ask for the axes of every array whose file's vectors could be matched in several ways."""
    for layout in layouts:
        _check_lengths(layout)
    choices = {layout: _choices(layout) for layout in layouts}
    doubtful = [layout for layout, each in choices.items() if each]
    if not doubtful:
        return
    sides = {layout.array.side for layout in doubtful}
    answers = []
    for number, choice in enumerate(choices[doubtful[0]][:2]):
        options = [
            layout.option(names=each[min(number, len(each) - 1)] if each else {})
            for layout, each in choices.items()
            if layout.array.side in sides
        ]
        axis, name = next(iter(choice.items()))
        answers.append(f"if {name} runs along axis {axis}, give {' '.join(options)}")
    array = doubtful[0].array
    keys = {line.key: None for _, lines in _open_lines(doubtful[0]) for line in lines}
    raise BanachError(
        f"{array} has the shape {array.shape}, and nothing says which of its axes the coordinates "
        f"in {' and '.join(map(repr, keys))} belong to",
        hint="; ".join(answers) + " (axes count from 0, and `meshgrid` puts y before x)",
    )


def _check_lengths(layout: Layout) -> None:
    """Refuse a name that the user gave to one axis, if its coordinates fit only another."""
    array, own = layout.array, _own_lines(layout)
    for axis in layout.axes("space"):
        name = (array.name_of(axis) or "").lower()
        fitting = [
            size
            for size in layout.sizes("space")
            if any(line.word == name for line in named_lines(array, size))
        ]
        if array.stated_axes and fitting and axis not in own:
            raise BanachError(
                f"the axis that is named {name} has {array.shape[axis]} entries, but the file has "
                f"{fitting[0]} coordinates for {name}",
                hint=f"give that name to the axis of {fitting[0]} entries",
                place=f"--{array.side}-axes",
            )


def _choices(layout: Layout) -> list[dict[int, str]]:
    """The possible names of the axes whose coordinates are in doubt. It is empty if none are."""
    for axes, lines in _open_lines(layout):
        names = [line.word or base_name(str(line.key)) for line in lines]
        if len(axes) == 1 and all(line.equals(lines[0]) for line in lines):
            continue
        is_rising = lines[0].values[1] > lines[0].values[0]
        if len(lines) == 1 and lines[0].is_even and is_rising:
            continue
        names += [name for name in _DEFAULT_NAMES if name not in names][: len(axes[len(names) :])]
        orders = itertools.islice(itertools.permutations(names, len(axes)), 6)
        return [dict(zip(axes, order, strict=True)) for order in orders]
    return []


def _own_lines(layout: Layout) -> dict[int, Line]:
    """The coordinates that an axis declares, or that are stored under the axis's name."""
    array, lines = layout.array, {}
    for axis in layout.axes("space"):
        name = (array.name_of(axis) or "").lower()
        vectors = [
            line
            for line in vectors_beside(array, array.shape[axis])
            if name in (line.word, base_name(str(line.key)).lower()) and line.is_ordered
        ]
        line = declared_line(array, axis) or next(iter(vectors), None)
        if line is not None:
            lines[axis] = line
    return lines


def _open_lines(layout: Layout) -> list[tuple[list[int], list[Line]]]:
    """For each length, the axes that have no coordinates yet and the vectors that may be theirs."""
    array, own = layout.array, _own_lines(layout)
    names = {(array.name_of(axis) or "").lower() for axis in layout.axes("space")}
    excluded = names | TIME_WORDS if layout.axes("time") else names
    by_size: dict[int, list[int]] = {}
    for axis in layout.axes("space"):
        if axis not in own and array.coordinate_of(axis) is None:
            by_size.setdefault(array.shape[axis], []).append(axis)
    groups = []
    for size, axes in by_size.items():
        vectors = [
            line
            for line in vectors_beside(array, size)
            if line.is_ordered and line.word not in excluded
        ]
        vectors = [line for line in vectors if not any(line.key == o.key for o in own.values())]
        lines = [line for line in vectors if line.word]
        # With no such name, a vector must be even, and too long or short to be a parameter.
        if not lines and size not in layout.sizes("sample", "time"):
            lines = [line for line in vectors if line.is_even and not line.is_index]
        # The user has named the axes, so there is nothing left to ask.
        if lines and not (array.stated_axes and len(axes) * len(lines) > 1):
            groups.append((axes, lines))
    return groups


def _usable_name(layout: Layout, axis: int) -> str | None:
    name = layout.array.name_of(axis)
    is_usable = name and is_axis_name(name) and not is_point_axis(layout.array, axis)
    return name if is_usable else None
