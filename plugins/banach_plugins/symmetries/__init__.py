"""Symmetries that map a grid onto itself, so that augmentation adds no interpolation error.

Each treats every channel as a scalar: the components of a vector field are not rotated.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, final

from banach import BanachError, Symmetry
from banach.components import Problem
from banach.errors import suggest
from banach.spaces import Axis

if TYPE_CHECKING:
    import numpy as np

    from banach.data import Pairs

Negated = Literal["none", "input", "output", "both"]


def _shared_axes(problem: Problem, names: tuple[str, ...]) -> list[Axis]:
    """The named axes in the input's domain and then the output's, which must cover one box."""
    inner, outer = problem.input.domain, problem.output.domain
    if (problem.input.form, problem.output.form) != ("grid", "grid"):
        raise BanachError("expected input and output on grids", hint="leave this symmetry out")
    if not inner.same_box(outer):
        message = f"expected input and output on one domain, found {inner} and {outer}"
        raise BanachError(message, hint="leave this symmetry out")
    for name in names:
        if name not in inner.names:
            raise BanachError(f"no axis {name!r}", hint=suggest(name, inner.names, "axes"))
    return [domain.axes[domain.names.index(name)] for domain in (inner, outer) for name in names]


@final
class Transpose(Symmetry):
    """Swapping two axes of the input swaps them in the output."""

    kind = "transpose"

    axes: tuple[str, str] | None = None
    """The two axes. By default the first two."""

    def check(self, problem: Problem) -> None:
        names = self.axes or problem.input.domain.names[:2]
        axes = [replace(axis, name="") for axis in _shared_axes(problem, names)]
        if len(set(names)) < 2 or axes[0] != axes[1] or axes[2] != axes[3]:
            raise BanachError(
                f"expected two axes with the same ends and grid, found {problem.input.domain}",
                hint="name two such axes under `axes`, or leave this symmetry out",
            )

    def transform(self, pairs: Pairs, rng: np.random.Generator) -> Pairs:
        from banach_plugins.symmetries.transforms import transposed

        return transposed(pairs, self.axes or pairs.inputs.grid.domain.names[:2], rng)


@final
class Reflect(Symmetry):
    """Mirroring the input along an axis mirrors the output."""

    kind = "reflect"

    axes: tuple[str, ...] | None = None
    """The axes, each of which may be mirrored alone. By default all."""
    negate: Negated = "none"
    """Which side also changes sign, as a velocity does."""

    def check(self, problem: Problem) -> None:
        for axis in _shared_axes(problem, self.axes or problem.input.domain.names):
            if axis.placement == "left" and not axis.periodic:
                raise BanachError(
                    f"a `left` grid on {axis} is not its own mirror image",
                    hint="leave this symmetry out, or check the space's `grid`",
                )

    def transform(self, pairs: Pairs, rng: np.random.Generator) -> Pairs:
        from banach_plugins.symmetries.transforms import reflected

        for name in self.axes or pairs.inputs.grid.domain.names:
            pairs = reflected(pairs, name, self.negate, rng)
        return pairs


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
                hint="set the spaces' `periodic`, or leave this symmetry out",
            )

    def homogeneous_axes(self, problem: Problem) -> tuple[str, ...]:
        return self._names(problem.input.domain.axes)

    def transform(self, pairs: Pairs, rng: np.random.Generator) -> Pairs:
        from banach_plugins.symmetries.transforms import shifted

        for name in self._names(pairs.inputs.grid.domain.axes):
            pairs = shifted(pairs, name, rng)
        return pairs

    def _names(self, axes: tuple[Axis, ...]) -> tuple[str, ...]:
        return self.axes or tuple(axis.name for axis in axes if axis.periodic)


@final
class Negate(Symmetry):
    """Changing the input's sign changes the output's, as for any linear operator."""

    kind = "negate"

    def transform(self, pairs: Pairs, rng: np.random.Generator) -> Pairs:
        from banach_plugins.symmetries.transforms import negated

        return negated(pairs, rng)
