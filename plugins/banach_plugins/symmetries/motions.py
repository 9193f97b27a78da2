"""Symmetries of a periodic box that a forcing leaves: some shifts, and mirrors with a shift."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, final

from annotated_types import Ge, Le

from banach import BanachError, Symmetry
from banach.components import Problem
from banach.settings import Count, Real
from banach_plugins.symmetries.settings import Reflect, Shift, Transpose

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach_plugins.symmetries.modules import Pair


def _moved_axes(problem: Problem, key: str, amounts: tuple[float, ...]) -> tuple[str, ...]:
    """The axes whose entry is not zero, in a setting that has one entry for each axis."""
    names = problem.input.domain.names
    if amounts and len(amounts) != len(names):
        message = f"expected an entry for each of the axes {', '.join(names)}, found {len(amounts)}"
        raise BanachError(message, key=(key,))
    return tuple(name for name, amount in zip(names, amounts, strict=False) if amount)


@final
class ShiftAlong(Symmetry):
    """Moving the input along one direction of a periodic box moves the output with it.

    Use it where `shift` is too much, as along the crests of a forcing or by its whole periods.
    """

    kind = "shift-along"

    direction: tuple[Annotated[int, Ge(-1024), Le(1024)], ...]
    """How often the line goes round each axis: `[1, -1]` is a diagonal."""
    stops: Count | None = None
    """The number of evenly spaced places on the line that may be moved to. By default, all."""

    def check(self, problem: Problem) -> None:
        axes = _moved_axes(problem, "direction", self.direction)
        if not axes:
            raise BanachError("expected an entry that is not zero", key=("direction",))
        Shift(axes=axes).check(problem)

    def homogeneous_axes(self, problem: Problem) -> tuple[str, ...]:
        axes = _moved_axes(problem, "direction", self.direction)
        return axes if len(axes) == 1 and self.stops is None else ()

    def transform(self, pair: Pair, problem: Problem, key: PRNGKeyArray) -> Pair:
        from banach_plugins.symmetries.modules import chances, shifted

        return shifted(pair, self.direction, chances(key, 1)[0], self.stops)


@final
class Glide(Symmetry):
    """One motion of the input that moves the output likewise, though its parts alone do not.

    It swaps the first two axes, mirrors, shifts and changes the sign, in that order.
    """

    kind = "glide"

    transpose: bool = False
    """Whether the first two axes are swapped."""
    reflect: tuple[bool, ...] = ()
    """For each axis, whether it is mirrored in its middle."""
    shift: tuple[Real, ...] = ()
    """For each axis, the share of its length that the functions move by. On a grid where that is
    no whole number of cells, the motion is not used."""
    negate: bool = False
    """Whether scalar channels change sign, as a vorticity does. Parameters never do."""

    def check(self, problem: Problem) -> None:
        mirrored = _moved_axes(problem, "reflect", self.reflect)
        shifted = _moved_axes(problem, "shift", self.shift)
        if not (self.transpose or mirrored or shifted):
            raise BanachError("expected a motion", hint="give `transpose`, `reflect` or `shift`")
        if self.transpose:
            Transpose().check(problem)
        if mirrored:
            Reflect(axes=mirrored).check(problem)
        if shifted:
            Shift(axes=shifted).check(problem)

    def transform(self, pair: Pair, problem: Problem, key: PRNGKeyArray) -> Pair:
        from banach_plugins.symmetries import modules

        if not all(modules.are_whole_cells(function, self.shift) for function in pair):
            return pair
        pair = modules.with_traced_points(pair[0]), modules.with_traced_points(pair[1])
        moved = []
        for function, space in zip(pair, (problem.input, problem.output), strict=True):
            image = function
            if self.transpose:
                image = modules.transposed(image, space, space.domain.names[:2])
            for name in _moved_axes(problem, "reflect", self.reflect):
                image = modules.reflected(image, space, name, negate=False)
            image = modules.shifted_by(image, self.shift)
            moved.append(modules.scalars_negated(image, space) if self.negate else image)
        return modules.half_the_time(pair, moved, *modules.chances(key, 1))
