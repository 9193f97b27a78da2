"""Reads the conditions on one part of the boundary, and tells their kinds apart."""

from dataclasses import replace

from banach.errors import BanachError, Key, suggest
from banach.physics.calculus import derivative, expanded, order, solved_for
from banach.physics.names import Scope
from banach.physics.parsing import parse_residuals
from banach.physics.system import REST, Condition, ConditionKind
from banach.physics.terms import Derivative, Normal, Number, Output, Term, has_output, operands
from banach.spaces.types import Field

_SIDES = ("min", "max")


def faces_of(space: Field) -> dict[str, tuple[str, int]]:
    """The axis and the side of each face of a space's box, by names such as `x_min`."""
    return {
        f"{axis}_{end}": (axis, side)
        for axis in space.domain.names
        for side, end in enumerate(_SIDES)
    }


def boundaries_meant(name: str, named: list[str], space: Field, time: str | None) -> list[str]:
    """The parts of the boundary that a key of `conditions` stands for.

    Args:
        name: The key.
        named: All the keys.
        space: The output's space.
        time: The axis of time, if there is one.
    """
    faces = faces_of(space)
    periodic = [axis.name for axis in space.domain.axes if axis.periodic]
    walls = [face for face, (axis, _) in faces.items() if axis != time and axis not in periodic]
    if name == f"{time}_max":
        raise BanachError(
            "expected no condition at the final time, which the equations decide",
            hint=f"give the conditions at {time}_min; for a problem that runs backwards, "
            "let the axis measure the time that is left",
        )
    if name in faces and faces[name][0] in periodic:
        raise BanachError(
            f"conflicts with the output's `periodic`: {faces[name][0]} has no ends",
            hint="leave out this condition, or make the axis not periodic",
        )
    if name in faces or space.layout == "points":
        return [name]
    if name != REST:
        known = [*walls, *([REST] if walls else []), *([f"{time}_min"] if time else [])]
        raise BanachError(f"no face {name!r}", hint=suggest(name, known, "faces"))
    rest = [face for face in walls if face not in named]
    if not rest:
        raise BanachError("no face is left for it to hold on", hint="leave it out")
    return rest


def read_conditions(
    text: str, boundary: str, scope: Scope, space: Field, key: Key
) -> list[Condition]:
    """The scalar conditions that one text states on one part of the boundary."""
    if text.strip().lower() == "periodic":
        hint = "list the axis under the input's and the output's `periodic`, as in `periodic: [x]`"
        raise BanachError("a periodic axis has no conditions", hint=hint)
    axis, side = faces_of(space).get(boundary, (None, 0))
    is_initial = axis is not None and axis not in scope.space
    if axis is None:
        scope = replace(scope, normal=tuple(map(Normal, scope.space)))
    elif not is_initial:
        outward = [Number(2.0 * side - 1 if each == axis else 0.0) for each in scope.space]
        scope = replace(scope, normal=tuple(outward))

    conditions = []
    for residual in parse_residuals(text, scope):
        unknowns = unknowns_in(residual)
        if not unknowns:
            example = f"{space.channel_names[0]} = {0 if '=' in text else text}"
            hint = f'write it as in "{example}"'
            raise BanachError(f"expected a condition on an output, found {text!r}", hint=hint)
        leading = max(unknowns, key=lambda unknown: (order(unknown, axis), order(unknown)))
        output = leading.operand if isinstance(leading, Derivative) else leading
        assert isinstance(output, Output)
        time_order = order(leading, axis) if is_initial else 0
        value = None
        if unknowns == [derivative(output, *[str(axis)] * time_order)]:
            value = solved_for(expanded(residual), leading)
        if is_initial and value is None:
            raise BanachError(
                "expected the value of one output, or of its derivative in time",
                hint=f'write it as in "{output.name} = 0", with inputs and axes on the right',
            )
        subscript = "".join(leading.axes) if isinstance(leading, Derivative) else ""
        label = f"{output.name}_{subscript if axis else 'n'}" if subscript else output.name
        condition = Condition(
            name=f"{boundary}: {label}",
            boundary=boundary,
            axis=axis,
            side=side,
            kind="initial" if is_initial else _kind(unknowns, value),
            channel=output.channel,
            residual=residual,
            value=value,
            time_order=time_order,
            key=key,
        )
        conditions.append(condition)
    return conditions


def unknowns_in(term: Term) -> list[Term]:
    """The outputs and their derivatives on which a term depends, each once."""
    found: dict[Term, None] = {}
    waiting = [expanded(term)]
    while waiting:
        current = waiting.pop(0)
        if not isinstance(current, Output | Derivative):
            waiting += operands(current)
        elif has_output(current):
            found[current] = None
    return list(found)


def _kind(unknowns: list[Term], value: Term | None) -> ConditionKind:
    if value is not None:
        return "dirichlet"
    return "neumann" if all(isinstance(each, Derivative) for each in unknowns) else "robin"
