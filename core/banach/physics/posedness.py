"""Checks that the equations and conditions are enough to decide the output, and agree."""

import math
from itertools import combinations

from banach.errors import BanachError
from banach.physics.calculus import derivative, linear_parts, order, substituted
from banach.physics.conditions import unknowns_in
from banach.physics.system import REST, Condition, Physics
from banach.physics.terms import Coordinate, Input, Normal, Number, Term, walk
from banach.spaces.domains import Axis
from banach.spaces.types import Field

_EQUATIONS = ("physics", "equations")
_CONDITIONS = ("physics", "conditions")
_MAX_COUPLED = 12


def check_posed(physics: Physics, given: Field, unknown: Field) -> None:
    """Raise a `BanachError` if there are too few conditions, too many, or two that conflict.

    Args:
        physics: The parsed section.
        given: The input's space.
        unknown: The output's space.
    """
    for first, second in combinations(physics.conditions, 2):
        _check_agree(first, second, unknown)
    if unknown.layout == "points":
        _check_features(physics, given)
    if not physics.equations:
        if not physics.conditions:
            hint = "give `equations` or `conditions`, or leave out the section"
            raise BanachError("the section says nothing", hint=hint, key=("physics",))
        return
    _check_equations(physics)
    if physics.time:
        _check_initial(physics, physics.time)
    else:
        _check_level(physics)
    if unknown.layout == "points":
        return  # a mesh's boundary is known only once it is read
    for axis in unknown.domain.axes:
        if axis.name in physics.space and not axis.periodic:
            _check_faces(physics, axis.name)
            _check_inflow(physics, axis.name)
    residuals = _residuals(physics)
    if not any(isinstance(term, Input) for each in residuals for term in walk(each)):
        raise BanachError(
            "no equation or condition uses the input, so every input would have the same output",
            hint=f"use the input's channels by name: {', '.join(given.channel_names)}",
            key=("physics",),
        )


def _check_equations(physics: Physics) -> None:
    names = ", ".join(output.name for output in physics.outputs)
    if len(physics.equations) != len(physics.outputs):
        raise BanachError(
            f"expected one equation for each output channel ({names}), "
            f"found {len(physics.equations)}",
            hint="an equation between vectors counts once for each component",
            key=_EQUATIONS,
        )
    for output in physics.outputs:
        if all(order(each.residual, channel=output.channel) < 0 for each in physics.equations):
            raise BanachError(f"no equation holds the output {output.name}", key=_EQUATIONS)


def _check_features(physics: Physics, given: Field) -> None:
    """A model tells which nodes are on a part of a mesh's boundary by their distance to it."""
    tags = [c.boundary for c in physics.conditions if c.axis is None and c.boundary != REST]
    for condition in physics.conditions:
        if condition.value is None or condition.axis is not None:
            continue
        is_rest = condition.boundary == REST
        needed = list(dict.fromkeys(tags)) if is_rest else [condition.boundary]
        if not set(needed) <= set(given.tags) or (is_rest and "distance" not in given.features):
            keys = ["features: [distance]"] if is_rest else []
            keys += [f"tags: [{', '.join(needed)}]"] if needed else []
            raise BanachError(
                "to impose this value, the model must know where that part of the boundary is",
                hint=f"give the input `{'` and `'.join(keys)}`",
                key=condition.key,
            )


def _check_level(physics: Physics) -> None:
    """Refuse a steady problem in which every output appears only in derivatives.

    Any constant could be added to them. One such output among others is allowed, as the pressure
    of a Stokes flow is.
    """
    residuals = _residuals(physics)
    unknowns = {unknown for each in residuals for unknown in unknowns_in(each)}
    if physics.conditions:
        hint = "give its value on some part of the boundary, or a Robin condition"
    else:
        hint = "give its value on a face; with periodic axes only, add a term such as 0.01*u"
    if unknowns.isdisjoint(physics.outputs):
        message = "too few conditions: any constant could be added to the solution"
        raise BanachError(message, hint=hint, key=_CONDITIONS)


def _check_initial(physics: Physics, time: str) -> None:
    given = {(c.channel, c.time_order): c for c in physics.conditions if c.kind == "initial"}
    for output, count in zip(physics.outputs, physics.time_orders, strict=True):
        reason = f"the equations are of order {count} in {time} for {output.name}"
        for (channel, time_order), condition in given.items():
            if channel == output.channel and time_order >= count:
                message = f"too many initial conditions: {reason}"
                raise BanachError(message, hint=f"leave out {condition.name}", key=condition.key)
        needed = [f"{output.name}_{time * k}".rstrip("_") + " = …" for k in range(count)]
        if any((output.channel, k) not in given for k in range(count)):
            raise BanachError(
                f"too few initial conditions: {reason}",
                hint=f'give {time}_min: "{", ".join(needed)}"',
                key=(*_CONDITIONS, f"{time}_min"),
            )


def _check_faces(physics: Physics, axis: str) -> None:
    given = [condition for condition in physics.conditions if condition.axis == axis]
    orders = _matched_orders(physics, axis)
    needed = sum(orders)
    # An ordinary differential equation may have all its conditions at one end.
    is_ordinary = physics.time is None and len(physics.space) == 1
    on_each = 0 if is_ordinary else sum(each // 2 for each in orders)
    counts = [sum(condition.side == side for condition in given) for side in (0, 1)]
    found = f"found {counts[0]} on {axis}_min and {counts[1]} on {axis}_max"
    expected = f"the equations need {needed} along {axis}"
    if on_each:
        expected += f", with {on_each} or more on each face"
    if len(given) > needed:
        hint = "leave one out; a first-order equation has a condition only where the flow enters"
        message = f"too many conditions: {expected}; {found}"
        raise BanachError(message, hint=hint, key=given[-1].key)
    if len(given) < needed or min(counts) < on_each:
        face = f"{axis}_max" if counts[1] < counts[0] else f"{axis}_min"
        raise BanachError(
            f"too few conditions: {expected}; {found}",
            hint=f'add one such as {face}: "{physics.outputs[0].name} = 0", '
            f"or list {axis} under the spaces' `periodic`",
            key=_CONDITIONS,
        )
    for condition in given:
        for output in physics.outputs:
            limit = max(physics.order(axis, output.channel), 1)
            if order(condition.residual, axis, output.channel) >= limit:
                raise BanachError(
                    f"expected derivatives of {output.name} along {axis} of order below {limit}",
                    hint="a condition is of lower order than the equations",
                    key=condition.key,
                )


def _matched_orders(physics: Physics, axis: str) -> tuple[int, ...]:
    """Each equation's order along `axis`, in an unknown of its own, with the greatest sum.

    That sum is the system's order, and so its number of conditions. Adding the unknowns' own
    orders would count one too many for the pressure of a Stokes flow.
    """
    if len(physics.outputs) > _MAX_COUPLED:
        message = f"expected at most {_MAX_COUPLED} equations on a bounded axis of space"
        raise BanachError(message, key=_EQUATIONS)
    best: dict[frozenset[int], tuple[int, ...]] = {frozenset(): ()}
    for equation in physics.equations:
        orders = [order(equation.residual, axis, output.channel) for output in physics.outputs]
        options = [
            (used | {channel}, (*matched, own))
            for used, matched in best.items()
            for channel, own in enumerate(orders)
            if own >= 0 and channel not in used
        ]
        best = dict(sorted(options, key=lambda option: sum(option[1])))
    if not best:
        hint = "some outputs have more equations between them than their number"
        raise BanachError("the equations do not decide every output", hint=hint, key=_EQUATIONS)
    return next(iter(best.values()))


def _check_inflow(physics: Physics, axis: str) -> None:
    """Transport at a constant speed takes its condition on the face where the flow enters."""
    if physics.time is None or physics.time_orders != (1,) or physics.order(axis) != 1:
        return
    coefficients, rest = linear_parts(physics.equations[0].residual)
    in_time, in_space = (
        coefficients.get(derivative(physics.outputs[0], each)) for each in (physics.time, axis)
    )
    if isinstance(in_time, Number) and isinstance(in_space, Number) and order(rest) < 1:
        inflow = f"{axis}_min" if in_time.value * in_space.value > 0 else f"{axis}_max"
        for condition in physics.conditions:
            if condition.axis == axis and condition.boundary != inflow:
                message = "the flow leaves through this face, so the equation decides the value"
                raise BanachError(message, hint=f"move it to {inflow}", key=condition.key)


def _check_agree(first: Condition, second: Condition, unknown: Field) -> None:
    if first.boundary == second.boundary:
        constrained = [unknowns_in(each.residual) for each in (first, second)]
        is_same_unknown = constrained[0] == constrained[1] and len(constrained[0]) == 1
        if is_same_unknown or first.residual == second.residual:
            message = f"conflicting conditions: {first.name} is given twice"
            raise BanachError(message, hint="keep one of them", key=second.key)
        return
    if first.value is None or second.value is None or first.axis == second.axis:
        return
    is_value = first.time_order == second.time_order == 0
    if first.channel != second.channel or not is_value or unknown.layout == "points":
        return
    # Where two faces meet, on the corner or part of the way along an edge.
    sides = {first.axis: first.side, second.axis: second.side}
    corner: dict[Term, Term] = {
        Coordinate(axis.name): _position(axis, sides.get(axis.name, 0.382))
        for axis in unknown.domain.axes
    }
    values = [_number_at(value, corner) for value in (first.value, second.value)]
    if values[0] is None or values[1] is None:
        return
    middle: dict[Term, Term] = {
        Coordinate(axis.name): _position(axis, 0.382) for axis in unknown.domain.axes
    }
    size = max(abs(_number_at(value, middle) or 0) for value in (first.value, second.value))
    if not math.isclose(values[0], values[1], rel_tol=1e-3, abs_tol=1e-3 * size):
        raise BanachError(
            f"conflicting conditions: where {first.boundary} meets {second.boundary}, "
            f"one gives {values[0]:.4g} and the other {values[1]:.4g}",
            hint="a jump has no derivative; make them meet, as with a ramp 1 - exp(-t/0.05)",
            key=second.key,
        )


def _position(axis: Axis, fraction: float) -> Number:
    return Number(axis.lower + fraction * axis.length)


def _number_at(value: Term, point: dict[Term, Term]) -> float | None:
    """A formula's value at a point, if it needs no data and is finite there."""
    if any(isinstance(term, Input | Normal) for term in walk(value)):
        return None
    try:
        number = substituted(value, point)
    except BanachError:
        return None
    return number.value if isinstance(number, Number) else None


def _residuals(physics: Physics) -> list[Term]:
    of_equations = [each.residual for each in physics.equations]
    return of_equations + [each.residual for each in physics.conditions]
