"""The `physics` section of a spec."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from annotated_types import MaxLen
from pydantic import BeforeValidator

from banach.errors import BanachError, suggest, under_key
from banach.physics.calculus import expanded
from banach.physics.conditions import boundaries_meant, read_conditions
from banach.physics.names import Scope
from banach.physics.parsing import parse_formula, parse_residuals
from banach.physics.system import Condition, Equation, Physics
from banach.physics.terms import Number, Output, has_output
from banach.settings import Real, Settings
from banach.spaces.types import Field

_MAX_FORMULAS = 64


def _as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


_Formula = Annotated[str, BeforeValidator(_as_text)]
_Formulas = Annotated[
    tuple[_Formula, ...],
    MaxLen(_MAX_FORMULAS),
    BeforeValidator(_as_list, json_schema_input_type=str | list[str]),
]


class PhysicsSection(Settings):
    """The keys of the section that hold formulas. A spec adds the one that selects a plugin."""

    equations: _Formulas = ()
    """One for each output channel: `["u_t = 0.01*u_xx + g"]`. With none, the conditions alone
    are imposed."""
    conditions: Annotated[dict[str, _Formulas], MaxLen(_MAX_FORMULAS)] = {}  # noqa: RUF012
    """One condition or a list for each face: `{t_min: "u = g", x_min: "u = 0", x_max: "u_x = 0"}`.
    A key may also be a mesh's tag, or `boundary` for all that no other key names."""
    constants: dict[str, Real] = {}  # noqa: RUF012 (Pydantic copies it)
    """Numbers that the formulas use by name: `{nu: 0.01}`."""
    definitions: Annotated[dict[str, _Formula], MaxLen(_MAX_FORMULAS)] = {}  # noqa: RUF012
    """Formulas that later ones use by name: `{flux: "-k*grad(u)"}`."""
    time: str | None = None
    """The axis of time, which `grad`, `div` and `laplacian` leave out. By default `t` or `time`."""

    def parsed(self, given: Field, unknown: Field) -> Physics:
        """The section as trees, for an operator from the space `given` to the space `unknown`.

        Raises:
            BanachError: At the first formula that cannot be read.
        """
        if not unknown.domain.axes:
            hint = "give the output a `domain`, or leave out `physics`"
            raise BanachError("expected an output that is a function, found scalars", hint=hint)
        time = self._time_axis(unknown)
        scope = Scope.of(given, unknown, time)
        for name, value in self.constants.items():
            with under_key("constants", name):
                scope = scope.with_value(name, Number(value))
        for name, text in self.definitions.items():
            with under_key("definitions", name):
                scope = scope.with_value(name, parse_formula(text, scope))
        return Physics(
            outputs=tuple(Output(name, index) for index, name in enumerate(unknown.channel_names)),
            equations=self._equations(scope),
            conditions=_with_distinct_names(list(self._conditions(scope, unknown, time))),
            time=time,
            space=scope.space,
        )

    def _time_axis(self, unknown: Field) -> str | None:
        names = unknown.domain.names
        if self.time is not None and self.time not in names:
            hint = suggest(self.time, names, "output's axes")
            raise BanachError(f"no axis {self.time!r}", hint=hint, key=("time",))
        time = self.time or next((name for name in ("t", "time") if name in names), None)
        if any(axis.periodic and axis.name == time for axis in unknown.domain.axes):
            others = ", ".join(name for name in names if name != time)
            hint = f"in the output, list the periodic axes: `periodic: [{others}]`"
            raise BanachError(f"the time axis {time} cannot be periodic", hint=hint)
        return time

    def _equations(self, scope: Scope) -> tuple[Equation, ...]:
        equations: list[Equation] = []
        for index, text in enumerate(self.equations):
            with under_key("equations", index):
                for residual in parse_residuals(text, scope):
                    if not has_output(expanded(residual)):
                        raise BanachError(
                            f"expected an equation for an output, found {text!r}",
                            hint="write decimals with a point, and parameters under `constants`",
                        )
                    name = f"equation {len(equations) + 1}"
                    equations.append(Equation(name, residual, ("physics", "equations", index)))
        if len(equations) == 1:
            return (replace(equations[0], name="equation"),)
        return tuple(equations)

    def _conditions(self, scope: Scope, unknown: Field, time: str | None) -> Iterator[Condition]:
        for name, texts in self.conditions.items():
            key = ("conditions", name)
            with under_key(*key):
                for boundary in boundaries_meant(name, list(self.conditions), unknown, time):
                    for text in texts:
                        yield from read_conditions(
                            text, boundary, scope, unknown, ("physics", *key)
                        )


def _with_distinct_names(conditions: list[Condition]) -> tuple[Condition, ...]:
    names = [condition.name for condition in conditions]
    for index, name in enumerate(names):
        if name in names[:index]:
            count = names[: index + 1].count(name)
            conditions[index] = replace(conditions[index], name=f"{name} ({count})")
    return tuple(conditions)
