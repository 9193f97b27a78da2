from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, final

from banach import BanachError, Symmetry
from banach.components import Problem
from banach.errors import suggest
from banach.spaces import Axis
from banach_plugins.symmetries.components import directions, swapped_channels

if TYPE_CHECKING:
    from jaxtyping import PRNGKeyArray

    from banach_plugins.symmetries.modules import Pair

_LEAVE_OUT = "leave this symmetry out"


def _shared_axes(
    problem: Problem, names: tuple[str, ...], *, scattered: bool = False
) -> list[Axis]:
    """The named axes in the input's domain and then the output's, which must cover one box."""
    inner, outer = problem.input.domain, problem.output.domain
    forms = {problem.input.form, problem.output.form}
    if not forms <= ({"grid", "points"} if scattered else {"grid"}):
        raise BanachError("expected input and output on grids", hint=_LEAVE_OUT)
    if not inner.same_box(outer):
        message = f"expected input and output on one domain, found {inner} and {outer}"
        raise BanachError(message, hint=_LEAVE_OUT)
    for name in names:
        if name not in inner.names:
            raise BanachError(f"no axis {name!r}", hint=suggest(name, inner.names, "axes"))
    return [domain.axes[domain.names.index(name)] for domain in (inner, outer) for name in names]


@final
class Transpose(Symmetry):
    """Swapping two axes of the input swaps them in the output, and in any vector or tensor."""

    kind = "transpose"

    axes: tuple[str, str] | None = None
    """The two axes. By default the first two."""

    def check(self, problem: Problem) -> None:
        names = self._names(problem)
        axes = [replace(axis, name="") for axis in _shared_axes(problem, names, scattered=True)]
        if len(set(names)) < 2 or axes[0] != axes[1] or axes[2] != axes[3]:
            raise BanachError(
                f"expected two axes with the same ends and grid, found {problem.input.domain}",
                hint=f"name two such axes under `axes`, or {_LEAVE_OUT}",
            )
        for space in (problem.input, problem.output):
            swapped_channels(space, names)

    def transform(self, pair: Pair, problem: Problem, key: PRNGKeyArray) -> Pair:
        from banach_plugins.symmetries.modules import (
            chances,
            half_the_time,
            transposed,
            with_traced_points,
        )

        pair = with_traced_points(pair[0]), with_traced_points(pair[1])
        moved = (
            transposed(pair[0], problem.input, self._names(problem)),
            transposed(pair[1], problem.output, self._names(problem)),
        )
        return half_the_time(pair, moved, *chances(key, 1))

    def _names(self, problem: Problem) -> tuple[str, ...]:
        return self.axes or problem.input.domain.names[:2]


@final
class Reflect(Symmetry):
    """Mirroring the input along an axis mirrors the output.

    The components of declared vectors and tensors change sign as they should. Scattered points
    move to their mirror images in the middle of the domain.
    """

    kind = "reflect"

    axes: tuple[str, ...] | None = None
    """The axes, each of which may be mirrored alone. By default all."""
    negate: Literal["none", "input", "output", "both"] = "none"
    """The side on which scalar channels change sign too, as a vorticity does."""

    def check(self, problem: Problem) -> None:
        for axis in _shared_axes(problem, self._names(problem), scattered=True):
            if axis.placement == "left" and not axis.periodic:
                raise BanachError(
                    f"a `left` grid on {axis} is not its own mirror image",
                    hint=f"{_LEAVE_OUT}, or check the space's `grid`",
                )
        for space in (problem.input, problem.output):
            directions(space)

    def transform(self, pair: Pair, problem: Problem, key: PRNGKeyArray) -> Pair:
        from banach_plugins.symmetries.modules import (
            chances,
            half_the_time,
            reflected,
            with_traced_points,
        )

        pair = with_traced_points(pair[0]), with_traced_points(pair[1])
        names = self._names(problem)
        for name, chance in zip(names, chances(key, len(names)), strict=True):
            moved = (
                reflected(pair[0], problem.input, name, negate=self.negate in ("input", "both")),
                reflected(pair[1], problem.output, name, negate=self.negate in ("output", "both")),
            )
            pair = half_the_time(pair, moved, chance)
        return pair

    def _names(self, problem: Problem) -> tuple[str, ...]:
        return self.axes or problem.input.domain.names


@final
class Shift(Symmetry):
    """Moving the input round a periodic axis moves the output with it."""

    kind = "shift"

    axes: tuple[str, ...] | None = None
    """The axes. By default all periodic ones."""

    def check(self, problem: Problem) -> None:
        axes = _shared_axes(problem, self.homogeneous_axes(problem))
        if not axes or not all(axis.periodic for axis in axes):
            raise BanachError(
                "expected axes that are periodic in both the input and the output",
                hint=f"set the spaces' `periodic`, or {_LEAVE_OUT}",
            )

    def homogeneous_axes(self, problem: Problem) -> tuple[str, ...]:
        return self.axes or tuple(axis.name for axis in problem.input.domain.axes if axis.periodic)

    def transform(self, pair: Pair, problem: Problem, key: PRNGKeyArray) -> Pair:
        from banach_plugins.symmetries.modules import chances, shifted

        names = self.homogeneous_axes(problem)
        for name, chance in zip(names, chances(key, len(names)), strict=True):
            direction = [int(each == name) for each in problem.input.domain.names]
            pair = shifted(pair, direction, chance)
        return pair


@final
class Negate(Symmetry):
    """Changing the input's sign changes the output's, as for any linear operator."""

    kind = "negate"

    def transform(self, pair: Pair, problem: Problem, key: PRNGKeyArray) -> Pair:
        from banach_plugins.symmetries.modules import chances, half_the_time, negated

        moved = negated(pair[0], problem.input), negated(pair[1], problem.output)
        return half_the_time(pair, moved, *chances(key, 1))
