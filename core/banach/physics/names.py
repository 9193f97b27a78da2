"""What each name in a formula stands for."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import final

from banach.errors import BanachError, suggest
from banach.physics.notation import normal_name
from banach.physics.tensors import Tensor, differentiated, dot, grad, identity
from banach.physics.terms import Coordinate, Input, Number, Output, Term
from banach.spaces.types import Field


@final
@dataclass(frozen=True)
class Scope:
    """The names that a formula may use.

    Attributes:
        axes: The axes along which it may differentiate.
        space: Those that are not time, over which `grad` and `div` run.
        values: What each name stands for.
        unusable: Names that exist but have no one meaning, each with the error to raise.
        normal: The outward normal, if the formula is a condition on a boundary in space.
    """

    axes: tuple[str, ...]
    space: tuple[str, ...]
    values: dict[str, Tensor]
    unusable: dict[str, BanachError] = field(default_factory=dict)
    normal: Tensor | None = None

    @classmethod
    def of(cls, given: Field, unknown: Field, time: str | None) -> "Scope":
        """The axes, channels and vectors of an operator's input and output."""
        axes = unknown.domain.names
        inputs = [
            Input(name, channel, given.domain.names)
            for channel, name in enumerate(given.channel_names)
        ]
        outputs = [Output(name, channel) for channel, name in enumerate(unknown.channel_names)]
        values: dict[str, Tensor] = {axis: Coordinate(axis) for axis in axes}
        unusable = dict.fromkeys(_named(given, inputs), _misfit(given, unknown))
        for name, value in (*_named(unknown, outputs).items(), *_named(given, inputs).items()):
            _check_no_delta(name)
            if name in values:
                unusable[name] = BanachError(
                    f"{name!r} names two things among the axes, the input and the output",
                    hint=f"rename one of them; an initial state could be {name}0",
                )
            values[name] = value
        space = tuple(axis for axis in axes if axis != time)
        return cls(axes, space, values, {name: e for name, e in unusable.items() if e})

    def with_value(self, name: str, value: Tensor) -> "Scope":
        """This scope with one more name."""
        name = normal_name(name)
        _check_no_delta(name)
        if not name.isidentifier() or name in self.values:
            hint = "use letters, digits and _, and no name of an axis, a channel or a constant"
            raise BanachError(f"expected a name of its own, found {name!r}", hint=hint)
        return replace(self, values=self.values | {name: value})

    def lookup(self, name: str) -> Tensor:
        """The value of a name, or of a derivative such as `u_xx`."""
        if name in self.unusable:
            raise BanachError(self.unusable[name].message, hint=self.unusable[name].hint)
        # The longest name comes first, so that `u_0_x` is a derivative of `u_0`.
        splits = [(name[: gap.start()], name[gap.end() :]) for gap in re.finditer("_", name)]
        splits = [(base, suffix) for base, suffix in reversed(splits) if base in self.values]
        if name in self.values:
            for base, suffix in splits:
                if isinstance(self.values[base], Output) and self._axes_in(suffix):
                    raise BanachError(
                        f"{name!r} is both a declared name and a derivative of {base}",
                        hint="rename the one that you declared",
                    )
            return self.values[name]
        built_in = self._built_in()
        if splits:
            base, suffix = splits[0]
            # For a constant n, `n_x` is still the normal's component, and not zero.
            if not (name in built_in and isinstance(self.values[base], Number)):
                return self.with_subscript(self.lookup(base), suffix, base)
        if name in built_in:
            return built_in[name]
        raise BanachError(f"unknown name {name!r}", hint=self._hint(name))

    def with_subscript(self, value: Tensor, suffix: str, name: str) -> Tensor:
        """The derivative that a subscript such as `xy` or `n` stands for."""
        axes = self._axes_in(suffix)
        if axes:
            return differentiated(value, *axes)
        if set(suffix) == {"n"}:
            if self.normal is None:
                hint = "use it in a condition on a face or a tagged boundary"
                raise BanachError(f"{name}_{suffix} is a normal derivative", hint=hint)
            for _ in suffix:
                value = dot(self.normal, grad(value, self.space))
            return value
        hint = f"the output's axes are: {', '.join(self.axes)}"
        if "t" in suffix and "t" not in self.axes:
            hint += "; for an equation in time, put t in the output's `domain`"
        raise BanachError(f"{name}_{suffix} is a derivative along no axis", hint=hint)

    def _axes_in(self, suffix: str) -> list[str]:
        """The axes that a subscript spells, or none if it spells anything else."""
        names = "|".join(sorted(self.axes, key=len, reverse=True))
        found = re.findall(names, suffix)
        return found if re.sub(names, "", suffix).strip("_") == "" else []

    def _built_in(self) -> dict[str, Tensor]:
        values: dict[str, Tensor] = {"pi": Number(math.pi), "e": Number(math.e)}
        if self.space:
            values["identity"] = identity(len(self.space))
        if isinstance(self.normal, tuple):
            values["n"] = self.normal
            values |= {f"n_{axis}": n for axis, n in zip(self.space, self.normal, strict=True)}
        return values

    def _hint(self, name: str) -> str:
        known = [each for each in self.values if each.isidentifier()]
        if name.startswith("d") and name[1:].lstrip("2") in known:
            return "write a derivative as u_t, u_xx or (a*u_x)_x"
        for base in known:
            if name.startswith(base) and self._axes_in(name[len(base) :]):
                return f"did you mean '{base}_{name[len(base) :]}'?"
        hint = suggest(name, [*known, "pi"], "names")
        if any(each.startswith("channel ") for each in self.values):
            return f"{hint}; name the input's and the output's channels, as in `channels: [u]`"
        return f"{hint}; give a parameter's value under `physics.constants`"


def _named(space: Field, channels: list[Input] | list[Output]) -> dict[str, Tensor]:
    """A space's channels and vectors, by name."""
    values: dict[str, Tensor] = {normal_name(each.name): each for each in channels}
    for group in space.groups:
        if group.rank == 1:
            vector: list[Term] = [channels[channel] for channel in group.channels]
            values[normal_name(group.name)] = tuple(vector)
    return values


def _misfit(given: Field, unknown: Field) -> BanachError | None:
    """Why the input has no value at the output's points, if that is so."""
    ends = {axis.name: (axis.lower, axis.upper) for axis in unknown.domain.axes}
    for axis in given.domain.axes:
        if ends.get(axis.name) != (axis.lower, axis.upper):
            return BanachError(
                f"the input is on {axis}, which is no axis of the output ({unknown.domain})",
                hint="give the input some of the output's axes, with the same names and ends",
            )
    return None


def _check_no_delta(name: str) -> None:
    if name.startswith("Δ") and name.isidentifier():
        raise BanachError(
            f"a formula would read {name!r} as the Laplacian of {name[1:]}",
            hint=f"rename it, as in delta_{name[1:]}",
        )
